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

// Whole values, of secret keys and of all below `secrets` or `credentials`. Hydra writes YAML in
// blocks, so indentation tells what belongs to a key.
std::string without_secret_values(std::string_view yaml) {
  constexpr size_t none = std::string_view::npos;
  std::string kept;
  size_t secret_block = none;  // the indentation of its key
  size_t hidden_value = none;  // likewise, for a value that may go on below
  for (const std::string_view line : split(yaml, '\n')) {
    const size_t indent = line.find_first_not_of(" -");
    if (indent == none || (hidden_value != none && line.find_first_not_of(' ') > hidden_value)) {
      continue;
    }
    secret_block = indent > secret_block ? secret_block : none;
    const size_t colon = line.ends_with(':') ? line.size() - 1 : line.find(": ");
    const std::string_view key = colon == none ? "" : line.substr(indent, colon - indent);
    const size_t start = colon == none ? indent : std::min(colon + 2, line.size());
    const std::string_view value = line.substr(start);
    const bool holds_secrets = secret_block != none || key == "secrets" || key == "credentials";
    if (value.empty() && holds_secrets) {
      secret_block = std::min(secret_block, indent);
    }
    const bool hides = !value.empty() && value != "null" && !value.starts_with("${") &&
                       (holds_secrets || is_secret(key, value));
    const size_t owner = colon == none ? line.find_first_not_of(' ') : indent;  // an item, or a key
    hidden_value = hides ? owner : none;
    kept.append(line.substr(0, start)).append(hides ? "(hidden)" : value).push_back('\n');
  }
  return kept;
}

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
  return replace_all(without_secret_values(hide_secrets(events_.without_secrets(text))), "***",
                     "(hidden)");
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
