#include "providers/runner/hydra_search.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "common/base/secrets.hpp"
#include "common/fingerprint/reading.hpp"
#include "providers/runner/folder_search.hpp"
#include "providers/runner/open_files.hpp"

namespace jobctl::runner {
namespace {

constexpr size_t longest_configuration = 256 * 1024;

}  // namespace

HydraSearch::HydraSearch(const JobPlaces& places, EventLog& events)
    : places_(places), events_(events), start_(time_written(places.folder.log())) {}

void HydraSearch::add_if_new(std::set<fs::path>& files, const fs::path& hydra_folder) const {
  const fs::path file = hydra_folder / "config.yaml";
  if (std::error_code error; fs::is_regular_file(file, error) && time_written(file) >= start_) {
    files.insert(fingerprint::real_path(file));
  }
}

void HydraSearch::look(const std::vector<pid_t>& pids) {
  for (const pid_t pid : pids) {
    for (const fs::path& file : files_open_for_writing(pid)) {
      if (file.extension() == ".log") {
        add_if_new(beside_logs_, file.parent_path() / ".hydra");
      }
    }
  }
}

// Without secrets and the paths of this run, and still YAML.
std::string HydraSearch::portable_text(const fs::path& file) const {
  std::string text = fingerprint::read_text(file, longest_configuration + 1);
  const auto rename = [&](const fs::path& folder, const std::string& name) {
    if (!folder.empty()) {
      text = replace_all(text, folder.native(), name);
    }
  };
  rename(places_.folder.output(), "$JOBCTL_OUTPUT_DIR");
  rename(places_.folder.checkpoints(), "$JOBCTL_CHECKPOINT_DIR");
  rename(places_.copy, places_.project);
  return replace_all(hide_secrets(events_.without_secrets(text)), "***", "(hidden)");
}

Json HydraSearch::search(bool also_shared_folder) const {
  std::vector<fs::path> roots{places_.folder.output(), places_.folder.checkpoints(),
                              places_.folder.work()};
  if (also_shared_folder) {
    roots.push_back(places_.cwd);
  }
  std::set<fs::path> files = beside_logs_;
  const auto is_hydras = [](const fs::directory_entry& entry) {
    return entry.path().filename() == ".hydra";
  };
  for (const fs::path& root : roots) {
    for (const fs::path& folder : search_folders({root}, 400, is_hydras)) {
      add_if_new(files, folder);
    }
  }
  std::set<std::string> texts;
  for (const fs::path& file : files) {
    texts.insert(portable_text(file));
  }
  texts.erase("");  // it is just being written
  if (texts.empty()) {
    return {};
  }
  if (texts.size() > 1) {
    return fingerprint::unknown_because(fmt::format(
        "Hydra saved {} different configurations; submit one job for each", texts.size()));
  }
  return texts.begin()->size() > longest_configuration
             ? fingerprint::unknown_because("Hydra's configuration is larger than 256 KiB")
             : Json{{"yaml", *texts.begin()}};
}

Json HydraSearch::while_running() {
  if (const auto began = SteadyClock::now(); found_.is_null() && began >= next_search_) {
    found_ = search(false);
    next_search_ =
        deadline_after(std::min<Seconds>(100 * (SteadyClock::now() - began), Seconds(10)));
  }
  return found_;
}

Json HydraSearch::at_end(bool imported_hydra) {
  // In place, other runs may save theirs in the same folder, so that is the last resort.
  Json found = search(imported_hydra && places_.copy.empty() && beside_logs_.empty());
  return found.is_null() ? found_ : found;
}

}  // namespace jobctl::runner
