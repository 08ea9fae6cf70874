#include "providers/runner/event_file_search.hpp"

#include <algorithm>

#include "common/base/text.hpp"
#include "providers/runner/folder_search.hpp"
#include "providers/runner/open_files.hpp"

namespace jobctl::runner {
namespace {

bool is_event_file_name(const fs::path& path) {
  return contains(path.filename().native(), "tfevents");
}

std::vector<fs::path> event_files_below(const std::vector<fs::path>& roots, size_t files_a_folder) {
  return search_folders(roots, files_a_folder, [](const fs::directory_entry& entry) {
    std::error_code error;
    return is_event_file_name(entry.path()) && !entry.is_symlink(error) &&
           !entry.is_directory(error);
  });
}

}  // namespace

std::optional<pid_t> pid_in_event_file_name(std::string_view name) {
  const auto parts = split(name, '.');
  constexpr size_t earliest_place = 5;
  for (size_t counter = parts.size() - 1; counter > earliest_place; --counter) {
    const bool is_counter = parts[counter].find_first_of("0123456789") == 0;
    if (const auto pid = parse_integer(parts[counter - 1]); pid && is_counter) {
      return static_cast<pid_t>(*pid);
    }
  }
  return std::nullopt;
}

EventFileSearch::EventFileSearch(record::AttemptFolder folder, std::vector<fs::path> shared_folders,
                                 pid_t keeper)
    : folder_(std::move(folder)),
      shared_folders_(std::move(shared_folders)),
      processes_(Descendants::of_new_job(keeper)),
      start_(time_written(folder_.log())) {}

void EventFileSearch::note_processes() {
  if (!shared_folders_.empty()) {
    const std::vector<pid_t> living = processes_.living_pids();
    pids_.insert(living.begin(), living.end());
  }
}

std::vector<fs::path> EventFileSearch::while_running() {
  std::vector<fs::path> files = on_disk(false);
  for (const pid_t pid : processes_.living_pids()) {
    std::ranges::copy_if(files_open_for_writing(pid), std::back_inserter(files),
                         is_event_file_name);
  }
  return files;
}

std::vector<fs::path> EventFileSearch::at_end() const {
  return on_disk(true);
}

std::vector<fs::path> EventFileSearch::on_disk(bool pruned) const {
  constexpr size_t quick = 400;
  const size_t thorough = pruned ? 50 * quick : quick;
  std::vector<fs::path> files = event_files_below({folder_.output()}, thorough);
  for (fs::path& file : event_files_below({folder_.work()}, thorough)) {
    if (pruned || time_written(file) > start_) {  // else it may be the snapshot's
      files.push_back(std::move(file));
    }
  }
  for (fs::path& file : event_files_below({folder_.checkpoints()}, thorough)) {
    if (time_written(file) >= start_) {  // else it is an earlier attempt's
      files.push_back(std::move(file));
    }
  }
  for (fs::path& file : event_files_below(shared_folders_, quick)) {
    const auto pid = pid_in_event_file_name(file.filename().native());
    if (pid && pids_.contains(*pid) && time_written(file) >= start_) {
      files.push_back(std::move(file));
    }
  }
  return files;
}

}  // namespace jobctl::runner
