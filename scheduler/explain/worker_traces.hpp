#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "scheduler/explain/log_excerpt.hpp"

namespace jobctl::explain {

// A line that names its step. Stored points will not do: theirs may be an epoch or an earlier
// line's, and they do not tell the workers of one log apart.
struct StepLine {
  int64_t step = 0;
  std::optional<double> loss;
  std::optional<double> time;  // of its time stamp
  size_t number = 0;           // in its node's excerpt
  std::string_view text;       // in the excerpt, without the prefix
};

struct WorkerTrace {
  std::string name;       // "worker 1"
  bool is_named = false;  // by its lines; otherwise several processes may have written them
  size_t node = 0;
  std::vector<StepLine> lines;
  std::string_view last_words;  // its last line of any kind
};

// One for each worker that has printed a step.
std::vector<WorkerTrace> worker_traces(const LogExcerpt& log);

}  // namespace jobctl::explain
