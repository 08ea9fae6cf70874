#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/environment.hpp"
#include "common/base/text.hpp"
#include "common/record/events.hpp"
#include "scheduler/daemon/line_times.hpp"
#include "scheduler/imports/source.hpp"
#include "scheduler/store/runs.hpp"

namespace jobctl::imports {

struct LogImport {
  std::vector<Source> logs;  // several are the workers of one run, in order
  std::optional<std::string> name;
  std::optional<std::string> group;
  StringMap params;
  StringMap metrics;  // name -> pattern
  std::optional<std::string> gpu;
  std::optional<Seconds> duration;
  std::optional<int64_t> workers;
  std::optional<int64_t> batch_size;
  std::optional<Source> packages;
  std::optional<Source> fingerprint;
};

struct RankLog {
  std::string text;
  std::vector<daemon::LineTime> times;
};

// All that goes into the run's folder and its record.
struct ImportedRun {
  store::RunSpec spec;
  std::vector<RankLog> ranks;
  std::string parameter_servers_log;
  Json fingerprint;
  std::optional<Timestamp> started_at;  // only if the points have times of their own
  Timestamp ended_at;
  record::Ended result;
  StringMap warnings;  // by code; they stay with the run
  Strings notes;       // on how the files were understood
};

// Reads the request's files, and changes nothing. Throws bad_input.
ImportedRun read_run(const LogImport& request, Timestamp today);

}  // namespace jobctl::imports
