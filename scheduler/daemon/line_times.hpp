#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "common/base/files.hpp"
#include "common/base/time.hpp"

// A live log's points are dated as they are read. An imported log has a file beside it that says
// when its lines were printed.
namespace jobctl::daemon {

// Holds from this offset in the log up to the next entry's.
struct LineTime {
  uint64_t offset = 0;
  Timestamp time;
};
static_assert(sizeof(LineTime) == 16);

inline fs::path line_times_file(const fs::path& log) {
  return log.native() + ".times";
}

inline std::string_view pack_line_times(const std::vector<LineTime>& times) {
  return {reinterpret_cast<const char*>(times.data()), times.size() * sizeof(LineTime)};
}

// Empty if the log has none.
inline std::vector<LineTime> read_line_times(const fs::path& log) {
  const std::string bytes = try_read_file(line_times_file(log)).value_or("");
  std::vector<LineTime> times(bytes.size() / sizeof(LineTime));
  if (!times.empty()) {
    std::memcpy(static_cast<void*>(times.data()), bytes.data(), times.size() * sizeof(LineTime));
  }
  return times;
}

}  // namespace jobctl::daemon
