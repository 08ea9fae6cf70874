#include "providers/runner/open_files.hpp"

#include <fmt/core.h>

#include "common/fingerprint/reading.hpp"
#include "common/mirror/folder_scan.hpp"

namespace jobctl::runner {
namespace {

std::vector<fs::path> files_open_for(fs::perms use, pid_t pid) {
  std::vector<fs::path> files;
  std::error_code gone;
  for (fs::directory_iterator descriptor(fmt::format("/proc/{}/fd", pid), gone), end;
       descriptor != end; descriptor.increment(gone)) {
    std::error_code closed;
    fs::path file = fs::read_symlink(descriptor->path(), closed);
    // The link's own permissions tell how the file was opened.
    if (file.is_absolute() &&
        (fs::symlink_status(descriptor->path(), closed).permissions() & use) != fs::perms::none) {
      files.push_back(std::move(file));
    }
  }
  return files;
}

}  // namespace

std::vector<fs::path> files_open_for_writing(pid_t pid) {
  return files_open_for(fs::perms::owner_write, pid);
}

std::vector<fs::path> files_being_read(pid_t pid) {
  std::vector<fs::path> files = files_open_for(fs::perms::owner_read, pid);
  const std::string maps = fingerprint::read_text(fmt::format("/proc/{}/maps", pid));
  std::string_view previous;
  for (const std::string_view line : split(maps, '\n')) {
    const std::string_view path = line.substr(std::min(line.size(), line.find('/')));
    if (!path.empty() && std::exchange(previous, path) != path) {
      files.emplace_back(path);
    }
  }
  return files;
}

std::vector<fs::path> checkpoints_being_written(const std::vector<pid_t>& pids,
                                                const fs::path& folder) {
  std::vector<fs::path> files;
  for (const pid_t pid : pids) {
    for (fs::path& file : files_open_for_writing(pid)) {
      if (is_within(file, folder) && !mirror::is_running_log(file) &&
          !file.native().ends_with(" (deleted)")) {
        files.push_back(std::move(file));
      }
    }
  }
  return files;
}

}  // namespace jobctl::runner
