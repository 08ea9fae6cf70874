#include "scheduler/daemon/run_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "common/base/error.hpp"
#include "common/record/layout.hpp"
#include "common/snapshot/working_copy.hpp"

namespace jobctl::daemon {

JOBCTL_JSON_FIELDS(Artifact, name, path, size, modified_at, executable, link)

namespace {

using Files = std::map<fs::path, fs::path>;  // name -> where it is

void find_files(const fs::path& path, const fs::path& name, Files& files) {
  std::error_code error;
  const fs::file_status status = fs::symlink_status(path, error);
  if (fs::is_directory(status)) {
    for (const auto& entry : fs::directory_iterator(path, error)) {
      find_files(entry.path(), name / entry.path().filename(), files);
    }
  } else if (!name.empty() && (fs::is_regular_file(status) || fs::is_symlink(status))) {
    files[name] = path;
  }
}

// Also when one name would have to be both a file and a folder.
bool collides(const Files& files, const fs::path& name) {
  const auto next = files.lower_bound(name);
  return (next != files.end() && is_within(next->first, name)) ||
         (next != files.begin() && is_within(name, std::prev(next)->first));
}

// Under `name` if that hides nothing, and else under a name of its own.
void add_folder(Files& files, const fs::path& folder, const fs::path& name) {
  Files added;
  find_files(folder, name, added);
  for (std::string apart = folder.filename();
       std::ranges::any_of(added, [&](const auto& file) { return collides(files, file.first); });
       apart += '_') {
    added.clear();
    find_files(folder, apart, added);
  }
  files.merge(added);
}

}  // namespace

std::vector<Artifact> list_artifacts(const Home& home, const store::RunRow& run,
                                     const store::RunSpec& spec, int attempt) {
  const fs::path run_folder = home.run_folder(run);
  const record::AttemptFolder folder(run_folder, attempt);
  const config::Job& job = spec.prepared.job;
  const fs::path checkpoints = job.checkpoints.empty() ? "checkpoints" : job.checkpoints;
  Files files;
  if (!job.in_place && !spec.snapshot.empty()) {
    const auto manifest = snapshot::load_manifest(home.objects(), spec.snapshot);
    for (const snapshot::WrittenFile& file : snapshot::list_written(manifest, folder.work())) {
      if (!file.symlink || file.name != checkpoints) {  // that link is the runner's
        files[file.name] = file.path;
      }
    }
  }
  add_folder(files, folder.output(), "");
  add_folder(files, folder.checkpoints(), checkpoints);

  std::vector<Artifact> artifacts;
  for (const auto& [name, path] : files) {
    Artifact artifact{.name = name, .path = path.lexically_relative(run_folder)};
    std::error_code error;
    if (fs::is_symlink(path, error)) {
      artifact.link = fs::read_symlink(path, error);
    } else {
      artifact.executable = ::access(path.c_str(), X_OK) == 0;
      artifact.size = fs::file_size(path, error);
    }
    struct stat status{};
    if (!error && ::lstat(path.c_str(), &status) == 0) {  // a running job may have deleted it
      artifact.modified_at = Timestamp(std::chrono::seconds(status.st_mtim.tv_sec) +
                                       std::chrono::nanoseconds(status.st_mtim.tv_nsec));
      artifacts.push_back(std::move(artifact));
    }
  }
  return artifacts;
}

Fd open_below(const fs::path& folder, const fs::path& relative) {
  Fd reached = try_open(folder, O_PATH | O_DIRECTORY);
  for (const fs::path& part : relative) {
    // The system would read a name only up to a null byte.
    const bool stays_below =
        part != ".." && !part.is_absolute() && part.native().find('\0') == std::string::npos;
    reached = Fd(stays_below ? ::openat(reached.get(), part.c_str(),
                                        O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)
                             : -1);
  }
  struct stat status{};
  if (::fstat(reached.get(), &status) != 0 || !S_ISREG(status.st_mode)) {
    throw not_found("the run has no readable file '{}'", relative.native());
  }
  return reached;
}

Fd open_log(const fs::path& run_folder, int attempt, int rank) {
  try {
    return open_below(run_folder, record::AttemptFolder("", attempt).node(rank).log());
  } catch (const Error&) {
    return {};
  }
}

uint64_t start_of_last_lines(const Fd& file, uint64_t size, int64_t lines) {
  if (lines == 0 || size == 0) {
    return size;
  }
  constexpr uint64_t block_size = 64 * 1024;
  // A line feed at the very end closes the last line and starts none.
  for (uint64_t end = size - 1; end > 0;) {
    const uint64_t start = end - std::min(end, block_size);
    const std::string block = read_at(file, start, end - start);
    for (size_t i = block.size(); i > 0; --i) {
      if (block[i - 1] == '\n' && --lines == 0) {
        return start + i;
      }
    }
    end = start;
  }
  return 0;
}

}  // namespace jobctl::daemon
