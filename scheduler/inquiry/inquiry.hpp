#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scheduler/daemon/daemon.hpp"
#include "scheduler/explain/explanation.hpp"

// Gathers the facts of runs, and has the rules judge them.
namespace jobctl::inquiry {

// `a` and `b` are as users name runs; without `b`, what is wrong with `a`.
explain::Explanation explain_runs(daemon::Daemon& served, const std::string& a,
                                  const std::optional<std::string>& b,
                                  const std::optional<std::string>& metric);

// What the log so far shows of repeated steps and stragglers.
std::vector<explain::Finding> worker_faults(daemon::Daemon& served, const store::RunRow& run);

}  // namespace jobctl::inquiry
