#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/base/time.hpp"
#include "scheduler/metrics/worker_names.hpp"

namespace jobctl::metrics {

struct LogLine {
  // Empty if the line names none. One worker has one label: "master 0" (also a chief), "worker 1",
  // "rank 3", "pod NAME", "pid 71"; and "ps 0", "evaluator 0" and "service", which do not train.
  std::string worker;
  // UTC unless the stamp has a zone. See `has_year`.
  std::optional<Timestamp> time;
  std::string_view text;  // without what viewers, launchers and loggers put around it
  WorkerName::Scope scope = WorkerName::Scope::own;  // of the worker's name
};

// `line` has no newline. Remove its colours first, with `without_escapes`.
LogLine split_log_line(std::string_view line);

// Whether the label is that of a process which trains.
bool is_trainer(std::string_view worker);

// A stamp without a year falls in 1972, and a bare clock time on 1 January 1970.
inline bool has_year(Timestamp time) {
  return time.time_since_epoch() > std::chrono::years(4);
}
inline bool has_day(Timestamp time) {
  return time.time_since_epoch() > std::chrono::years(1);
}

}  // namespace jobctl::metrics
