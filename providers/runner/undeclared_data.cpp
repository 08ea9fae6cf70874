#include "providers/runner/undeclared_data.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "common/base/json_values.hpp"
#include "common/base/sha256.hpp"
#include "common/fingerprint/mounts.hpp"
#include "common/fingerprint/reading.hpp"
#include "providers/runner/open_files.hpp"

namespace jobctl::runner {
namespace {

constexpr size_t most_entries = 20;
constexpr size_t many_files = 10;
constexpr size_t most_listed_files = 1000;
constexpr size_t most_judged_files = 100'000;
constexpr off_t most_hashed_bytes = off_t{32} << 20U;

// Not the wall's time, or a busy machine would make the looks rare.
Seconds thread_cpu_time() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

// Shards and pictures: which of them a look finds is chance, so their folder stands for them.
bool is_one_of_many(const fs::path& file) {
  const auto pattern_of = [](const fs::path& path) {
    std::string name = path.filename();
    std::erase_if(name, [](char c) { return c >= '0' && c <= '9'; });
    return name;
  };
  size_t namesakes = 0;
  size_t listed = 0;
  std::error_code error;
  for (fs::directory_iterator entry(file.parent_path(), error), end;
       entry != end && namesakes < many_files && ++listed < most_listed_files;
       entry.increment(error)) {
    namesakes += pattern_of(entry->path()) == pattern_of(file) ? 1 : 0;
  }
  return namesakes >= many_files || listed >= most_listed_files;
}

// Empty if there are too many.
std::vector<fs::path> few_files_below(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; entry != end;
       entry.increment(error)) {
    if (files.size() == most_listed_files) {
      return {};
    }
    files.push_back(entry->path());
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

void UndeclaredData::look(const std::vector<pid_t>& pids) {
  if (SteadyClock::now() < next_look_) {
    return;
  }
  const Seconds before = thread_cpu_time();
  std::vector<fs::path> unjudged;
  for (const pid_t pid : pids) {
    for (fs::path& file : files_being_read(pid)) {
      if (judged_.size() < most_judged_files && !is_covered(file) &&
          judged_.insert(file.native()).second) {
        unjudged.push_back(std::move(file));
      }
    }
  }
  next_look_ = deadline_after(100 * (thread_cpu_time() - before));
  for (const fs::path& file : unjudged) {
    try {
      if (!is_covered(file) && filter_.undeclared(file)) {
        add(file);
      }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): in doubt, it is not data
    }
  }
}

bool UndeclaredData::is_covered(const fs::path& file) const {
  return std::ranges::any_of(folders_,
                             [&](const fs::path& folder) { return is_within(file, folder); });
}

void UndeclaredData::add(const fs::path& file) {
  if (!filter_.is_too_broad(file.parent_path()) && is_one_of_many(file)) {
    folders_.insert(file.parent_path());
  } else {
    files_.insert(file);
  }
  collapse();
}

// A folder takes the place of several entries in it, such as the classes of a set of pictures.
void UndeclaredData::collapse() {
  constexpr size_t weight_of_folder = 4;
  std::map<fs::path, size_t> weights;
  for (const fs::path& file : files_) {
    ++weights[file.parent_path()];
  }
  for (const fs::path& folder : folders_) {
    weights[folder.parent_path()] += weight_of_folder;
  }
  for (const auto& [folder, weight] : weights) {
    if (weight >= many_files && !filter_.is_too_broad(folder)) {
      folders_.insert(folder);
    }
  }
  for (const fs::path& folder : std::exchange(folders_, {})) {  // a folder comes before its own
    if (!is_covered(folder)) {
      folders_.insert(folder);
    }
  }
  std::erase_if(files_, [&](const fs::path& file) { return is_covered(file); });
  while (files_.size() + folders_.size() > most_entries) {
    std::set<fs::path>& entries = files_.empty() ? folders_ : files_;
    entries.erase(std::prev(entries.end()));
  }
}

Json UndeclaredData::describe(const fs::path& path, bool is_folder) {
  std::vector<fs::path> files;
  off_t bytes = 0;
  time_t modified = 0;
  for (const fs::path& file : is_folder ? few_files_below(path) : std::vector{path}) {
    if (const auto status = filter_.undeclared(file)) {
      files.push_back(file);
      bytes += status->st_size;
      modified = std::max(modified, status->st_mtim.tv_sec);
    }
  }
  Json entry = {{"bytes", files.empty() ? Json() : Json(bytes)},
                {"modified", files.empty() ? Json() : Json(modified)},
                {"hash", nullptr},
                {"filesystem",
                 text_or_null(fingerprint::filesystem_type(fingerprint::read_mounts("/"), path))}};
  if (is_folder) {
    entry["files"] = files.empty() ? Json() : Json(files.size());
  }
  if (!files.empty() && bytes <= most_hashed_bytes) {
    Sha256 whole;
    for (const fs::path& file : is_folder ? files : std::vector<fs::path>()) {
      whole.add_field(file.lexically_relative(path).native()).add_field(sha256_of_file(file));
    }
    entry["hash"] = is_folder ? whole.hex() : sha256_of_file(path);
  }
  return entry;
}

Json UndeclaredData::section() {
  // A file that the job has written to since is its output.
  std::erase_if(files_, [&](const fs::path& file) { return filter_.was_changed(file); });
  Json section = Json::object();
  for (const std::set<fs::path>* entries : {&files_, &folders_}) {
    for (const fs::path& path : *entries) {
      Json& entry = described_[path];
      if (entry.is_null()) {
        entry = fingerprint::probe_or_unknown([&] { return describe(path, entries == &folders_); });
      }
      section[path.native()] = entry;
    }
  }
  return section;
}

std::string undeclared_data_warning(const Json& section) {
  Strings paths;
  for (const auto& entry : section.items()) {
    paths.push_back(entry.key());
  }
  return paths.empty()
             ? ""
             : fmt::format(
                   "the job read data that it does not declare: {}; `--data NAME={}` "
                   "makes it part of the run's configuration and sends it to other machines",
                   some_of(paths), paths.size() == 1 ? shell_quote(paths.front()) : "PATH");
}

}  // namespace jobctl::runner
