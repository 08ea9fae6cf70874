#pragma once

#include <string>
#include <string_view>

#include "scheduler/metrics/worker_names.hpp"
// What terminals and loggers put around a message.
namespace jobctl::metrics {

// Removes colours and cursor movements. The result lies in `line` or in `buffer`.
std::string_view without_escapes(std::string_view line, std::string& buffer);

struct Message {
  std::string_view text;   // with its own indentation
  bool is_alert = false;   // logged as a warning or an error, or by a library's native code
  std::string_view stamp;  // the line from its first time stamp on
  WorkerName worker;
  WorkerName machine;  // only where `worker` is counted on each machine
};

// Removes times, levels, logger names and workers from the start of a line, and a replica's name
// from its end.
Message without_prefixes(std::string_view line);

}  // namespace jobctl::metrics
