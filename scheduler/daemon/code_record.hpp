#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "scheduler/daemon/daemon.hpp"

namespace jobctl::daemon {

struct RecordedCode {
  // Without an id or a manifest for an in-place run in a folder that is too large.
  snapshot::Snapshot snapshot;
  // The fingerprint's `code`. Its hash leaves out the job file and the data, which a configuration
  // accounts for in other ways.
  Json section;
};

Json code_section(const snapshot::Manifest& manifest, const config::PreparedRun& run);

// Takes the snapshots of one submission. Runs that would get the same one share it.
class CodeRecorder {
 public:
  CodeRecorder(Daemon& daemon, const Environment& submitters, bool measure_only);

  const RecordedCode& record(const config::PreparedRun& run);

 private:
  RecordedCode take(const config::PreparedRun& run, snapshot::Request request) const;

  Daemon* daemon_;
  snapshot::Request common_;
  std::map<std::string, RecordedCode> recorded_;
};

}  // namespace jobctl::daemon
