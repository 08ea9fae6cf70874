#pragma once

#include <string>

#include "scheduler/daemon/submission.hpp"
#include "scheduler/verify/mixer.hpp"

namespace jobctl::verify {

// The group of the experiments on two runs.
std::string group_of(const std::string& a, const std::string& b);

// Turns a choice of swaps into ordinary runs.
class Bench {
 public:
  // Throws bad_input unless both runs can take part.
  Bench(daemon::Daemon& served, daemon::SubmitRequest request, const std::string& a,
        const std::string& b);

  daemon::Daemon& daemon() const { return *daemon_; }
  const Side& a() const { return a_; }
  const Side& b() const { return b_; }
  std::string group() const { return group_of(a_.row.id, b_.row.id); }

  // Why such a run would be refused; empty if it would not.
  std::string obstacle(const Keys& from_b);
  // A submission's `worst_case` for so many such runs.
  Json worst_case(const Keys& from_b, size_t runs);
  daemon::Submitted submit(const Keys& from_b, size_t runs, Json experiment);

 private:
  daemon::Submitted hand_in(const Keys& from_b, size_t runs, Json experiment, bool dry_run);

  daemon::Daemon* daemon_;
  daemon::SubmitRequest request_;
  Side a_;
  Side b_;
};

}  // namespace jobctl::verify
