#pragma once

#include <optional>
#include <string>

#include "scheduler/daemon/submission.hpp"
#include "scheduler/explain/explanation.hpp"

// `explain --verify`. Its whole state is the experiments, which are ordinary runs, so nothing goes
// on between two calls and nothing is lost with the daemon. docs/verify.md describes it.
namespace jobctl::verify {

struct Request {
  // What is left out is as in the latest experiment.
  std::optional<std::string> metric;
  std::optional<size_t> repeats;
  std::optional<size_t> most_runs;
  bool may_spend = false;
  daemon::SubmitRequest submit;
};

// Queues the next experiments on the explanation's two runs, unless some are unfinished, this is a
// dry run, or they may cost money without leave. Returns the explanation with `verification`.
Json advance(daemon::Daemon& served, explain::Explanation explanation, const Request& request);

// The explanation with what earlier experiments have shown, and `verification`, which is null if
// there are none.
Json with_experiments(daemon::Daemon& served, explain::Explanation explanation,
                      const std::optional<std::string>& metric);

}  // namespace jobctl::verify
