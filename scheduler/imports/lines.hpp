#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/environment.hpp"
#include "common/base/time.hpp"

namespace jobctl::imports {

constexpr size_t most_lines = 5'000'000;
constexpr size_t most_workers = 1024;

struct Line {
  std::string_view raw;  // with its newline
  std::optional<Timestamp> time;
  std::optional<int64_t> step;  // of its last metric
  uint32_t label = 0;           // an index of `Log::labels`
  bool has_metric = false;
  bool reports = false;  // a loss, a score or a new step: the job was at work
};

// One file, line by line. The lines point into its text.
struct Log {
  std::vector<Line> lines;
  std::vector<std::string> labels{""};  // of workers, as `split_log_line` gives them
};

// `patterns` are the user's, by metric. `name` is for errors.
Log survey(std::string_view text, const StringMap& patterns, const std::string& name);

// The text with its oldest line first; empty unless it has the newest first, as viewers show it.
std::optional<std::string> turned_over(const Log& log);

// Without colours and prefixes. It lies in the line or in `buffer`.
std::string_view message_of(const Line& line, std::string& buffer);

}  // namespace jobctl::imports
