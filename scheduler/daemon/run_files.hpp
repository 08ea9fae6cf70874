#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/base/time.hpp"
#include "scheduler/daemon/home.hpp"

// Reading what a run has left in its folder.
namespace jobctl::daemon {

struct Artifact {
  std::string name;  // where a fetch puts it
  std::string path;  // in the run's folder
  uint64_t size = 0;
  Timestamp modified_at;
  bool executable = false;
  std::optional<std::string> link;  // the target, if it is a symbolic link
};
JOBCTL_JSON_CONVERTIBLE(Artifact);

// What an attempt wrote to its working copy and its output folder, and the run's checkpoints.
std::vector<Artifact> list_artifacts(const Home& home, const store::RunRow& run,
                                     const store::RunSpec& spec, int attempt);

// A regular file below the folder, reached without following a link. Throws not_found otherwise.
Fd open_below(const fs::path& folder, const fs::path& relative);
// In the same way, a node's log. Empty until the attempt has begun, and if a link is in the way.
Fd open_log(const fs::path& run_folder, int attempt, int rank);

// Where the last `lines` lines of the first `size` bytes begin.
uint64_t start_of_last_lines(const Fd& file, uint64_t size, int64_t lines);

}  // namespace jobctl::daemon
