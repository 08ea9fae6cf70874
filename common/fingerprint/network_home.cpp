#include "common/fingerprint/network_home.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "common/fingerprint/mounts.hpp"

namespace jobctl::fingerprint {

std::string network_home_warning(const fs::path& home, const fs::path& root) {
  constexpr auto network_types = std::to_array<std::string_view>(
      {"nfs", "cifs", "smb", "9p", "afs", "lustre", "gpfs", "beegfs", "ceph", "wekafs", "panfs",
       "fuse.sshfs", "fuse.ceph", "fuse.glusterfs", "fuse.gcsfuse", "fuse.rclone", "fuse.s3fs"});
  std::error_code error;
  const std::string type = filesystem_type(read_mounts(root), fs::weakly_canonical(home, error));
  if (std::ranges::none_of(network_types, [&](auto start) { return type.starts_with(start); })) {
    return "";
  }
  return fmt::format(
      "{} is on a network file system ({}), where the database is slow, and is damaged if two "
      "machines use it; set JOBCTL_HOME to a folder on a local disk. The setting runs_dir can keep "
      "logs and artifacts on the network",
      home.native(), type);
}

}  // namespace jobctl::fingerprint
