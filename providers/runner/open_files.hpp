#pragma once

#include <sys/types.h>

#include <vector>

#include "common/base/files.hpp"

namespace jobctl::runner {

// With their links resolved.
std::vector<fs::path> files_open_for_writing(pid_t pid);
// Those that are open for reading, or mapped.
std::vector<fs::path> files_being_read(pid_t pid);

// What these processes are writing in `folder`, whose links must be resolved; logs aside.
std::vector<fs::path> checkpoints_being_written(const std::vector<pid_t>& pids,
                                                const fs::path& folder);

}  // namespace jobctl::runner
