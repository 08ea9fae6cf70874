#pragma once

#include <set>
#include <string>
#include <vector>

#include "scheduler/verify/side.hpp"

namespace jobctl::verify {

// One thing that a run of A can take from B.
struct Difference {
  std::string key;    // "param lr", "file train.py", "variable PATH", "data train", "provider"
  std::string cause;  // as in a finding
  std::string what;   // "the flag --lr (0.1 in A, 0.2 in B)"
  bool is_far_fetched = false;
};

constexpr std::string_view provider_key = "provider";
constexpr std::string_view provider_cause = "provider";
inline std::string data_key(const std::string& input) {
  return "data " + input;
}

// A, with some things from B.
struct Mix {
  config::Job job;
  Environment inherited;  // in place of the variables that a rerun restores
  snapshot::Manifest manifest;
  bool has_code_of_a = true;
  std::vector<record::DataInput> inputs;  // of both runs, where this one would find them
  std::vector<Difference> differences;    // all that there are, taken or not
};

using Keys = std::set<std::string>;

// A must have a manifest. A function of the two records alone.
Mix mix(const Side& a, const Side& b, const Keys& from_b);

}  // namespace jobctl::verify
