#pragma once

#include <string>

#include "common/base/files.hpp"

namespace jobctl::fingerprint {

// What to tell a user whose home folder is on a network file system; else empty. The folder need
// not exist yet. `root` is as for read_mounts.
std::string network_home_warning(const fs::path& home, const fs::path& root = "/");

}  // namespace jobctl::fingerprint
