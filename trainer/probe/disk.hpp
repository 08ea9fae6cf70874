#pragma once

#include "common/base/files.hpp"

namespace jobctl::trainer {

// How fast a large file in this folder is read from its device, in 10^6 bytes a second. It writes
// the file first, for about a second at most, and leaves nothing behind.
double disk_mb_per_s(const fs::path& folder);

}  // namespace jobctl::trainer
