#pragma once

#include <string>
#include <vector>

#include "scheduler/explain/explanation.hpp"
#include "scheduler/verify/bench.hpp"

namespace jobctl::verify {

struct Candidate {
  Strings keys;  // the first names it; the others cannot run without it, or it without them
  std::string cause;
  std::string what;
};
JOBCTL_JSON_CONVERTIBLE(Candidate);

struct Unswappable {
  std::string cause;
  std::string what;
  std::string why;
};
JOBCTL_JSON_CONVERTIBLE(Unswappable);

// Made once for a pair of runs and kept with its first experiment, since the findings that give the
// order change as runs come in.
struct Plan {
  std::vector<Candidate> candidates;  // most probable first
  size_t suspects = 0;                // so many of them go with the first finding
  std::vector<Unswappable> unswappable;
  Strings notes;
  StringMap data_hashes;  // by path, of the inputs that experiments read where they lie
};
JOBCTL_JSON_CONVERTIBLE(Plan);

// Throws bad_input if A cannot be repeated, or a secret is missing.
Plan make_plan(Bench& bench, const std::vector<explain::Finding>& findings);

// Throws if an input has changed since the plan was made.
void expect_unchanged_data(const Bench& bench, const Plan& plan);

}  // namespace jobctl::verify
