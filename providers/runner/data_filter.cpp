#include "providers/runner/data_filter.hpp"

#include <algorithm>
#include <array>
#include <tuple>

#include "common/base/secrets.hpp"
#include "common/fingerprint/reading.hpp"
#include "common/snapshot/names.hpp"
#include "providers/runner/folder_search.hpp"

namespace jobctl::runner {
namespace {

using fingerprint::real_path;

// Keys and tokens come in smaller files than this.
constexpr off_t largest_secret = 64 * 1024;

constexpr std::array system_folders{
    "/bin/",       "/boot/",    "/dev/",     "/etc/",     "/gnu/",       "/lib/",  "/lib32/",
    "/lib64/",     "/nix/",     "/proc/",    "/run/",     "/sbin/",      "/snap/", "/sys/",
    "/var/cache/", "/var/lib/", "/var/log/", "/var/run/", "/var/spool/", "/usr/"};
// Containers keep projects and data in these.
constexpr std::array users_folders{"/usr/src/", "/run/media/"};

constexpr std::array software_extensions{
    ".pyc", ".pyo", ".so",  ".a",   ".jar", ".jsa",   ".class", ".whl",    ".egg", ".ji",  ".rdb",
    ".rdx", ".mo",  ".ttf", ".otf", ".ptx", ".cubin", ".ipynb", ".fatbin", ".pid", ".lock"};
constexpr std::array cache_variable_endings{"_CACHE", "_CACHE_DIR", "_CACHE_HOME", "_CACHE_PATH"};
constexpr std::array library_home_variables{"HF_HOME",   "TORCH_HOME",  "KERAS_HOME",
                                            "CUDA_HOME", "JAVA_HOME",   "R_HOME",
                                            "NLTK_DATA", "MPLCONFIGDIR"};

// By its name alone, which rules out nearly all that a process has open.
bool may_be_data(const fs::path& file) {
  const auto is_in = [&](const char* folder) { return file.native().starts_with(folder); };
  if (std::ranges::any_of(system_folders, is_in) && std::ranges::none_of(users_folders, is_in)) {
    return false;
  }
  const std::string name = file.filename();
  return std::ranges::count(software_extensions, file.extension().native()) == 0 &&
         !contains(name, ".so.") && !snapshot::is_code_name(name) && !snapshot::is_prose_name(name);
}

// Libraries keep their caches and settings under hidden names, and so do those who keep keys.
bool is_private_or_software(const fs::path& part) {
  const std::string& name = part.native();
  return name.starts_with('.') || name.starts_with("torchinductor_") || name == "dist-packages" ||
         name == "secrets" || name == "credentials" || snapshot::is_cache_name(name) ||
         snapshot::is_environment_name(name) || snapshot::is_credentials_name(name);
}

bool names_cache_or_credentials(const std::string& variable) {
  const auto ends = [&](const char* ending) { return variable.ends_with(ending); };
  return std::ranges::any_of(cache_variable_endings, ends) ||
         std::ranges::count(library_home_variables, variable) > 0 ||
         contains(variable, "CREDENTIALS") || contains(variable, "_CERT") ||
         is_secret_name(replace_all(replace_all(variable, "_FILE", ""), "_PATH", ""));
}

}  // namespace

DataFilter::DataFilter(const JobPlaces& places, const Environment& variables, EventLog& events)
    : places_(places), variables_(variables), events_(events) {
  ::clock_gettime(CLOCK_REALTIME_COARSE, &start_);  // the clock that files are stamped by
}

void DataFilter::find_exempt_places() {
  if (!exempt_.empty()) {
    return;
  }
  project_ = real_path(places_.project);
  exempt_ = places_.inputs;
  exempt_.insert(exempt_.end(), {places_.folder.path(), places_.folder.checkpoints()});
  if (!places_.cache_dir.empty()) {
    exempt_.push_back(places_.cache_dir);
  }
  for (const auto& [name, value] : variables_) {
    if (value.starts_with('/') && names_cache_or_credentials(name)) {
      exempt_.emplace_back(value);
    }
  }
  if (!places_.snapshot.empty()) {
    manifest_ =
        snapshot::load_manifest(snapshot::ObjectStore(places_.objects_dir), places_.snapshot);
    project_ = manifest_->root;
    for (const std::string& output : manifest_->outputs) {
      exempt_.push_back(absolute_from(project_, output));
    }
  }
  std::ranges::transform(exempt_, exempt_.begin(), real_path);
}

bool DataFilter::is_in_exempt_place(const fs::path& file) {
  find_exempt_places();
  const fs::path name = is_within(file, project_) ? file.lexically_relative(project_) : file;
  return std::ranges::any_of(exempt_,
                             [&](const fs::path& place) { return is_within(file, place); }) ||
         std::ranges::any_of(name, is_private_or_software) ||
         (manifest_ && snapshot::find_file(*manifest_, name.native()) != nullptr);
}

// In the lib or share of an environment, or of a program that was unpacked somewhere.
bool DataFilter::is_installed(const fs::path& file) const {
  for (fs::path part = file.parent_path(); part.has_relative_path(); part = part.parent_path()) {
    const fs::path prefix = part.parent_path();
    const auto has = [&](const char* name) { return fingerprint::path_exists(prefix / name); };
    if ((has("conda-meta") && prefix != project_) ||
        (prefix.has_relative_path() &&
         snapshot::is_environment_part_name(part.filename().native()) && has("bin") &&
         has("lib"))) {
      return true;
    }
  }
  return false;
}

// The kernel names a file by where it really is, and a declared folder may consist of links.
bool DataFilter::is_behind_link_of_input(const fs::path& file) {
  if (!link_targets_) {
    link_targets_.emplace();
    const auto is_link = [](const fs::directory_entry& entry) {
      std::error_code error;
      return entry.is_symlink(error);
    };
    for (const fs::path& link : search_folders(places_.inputs, 400, is_link)) {
      // Its neighbours too, because the search has limits.
      const fs::path target = real_path(link);
      const bool is_alone = fs::is_directory(target) || is_too_broad(target.parent_path());
      link_targets_->insert(is_alone ? target : target.parent_path());
    }
  }
  for (fs::path place = file; place.has_relative_path(); place = place.parent_path()) {
    if (link_targets_->contains(place)) {
      return true;
    }
  }
  return false;
}

bool DataFilter::may_hold_secret(const fs::path& file, const struct stat& status,
                                 std::string_view head) {
  if (events_.without_secrets(file.native()) != file.native()) {
    return true;
  }
  const bool is_owners_alone = (status.st_mode & (S_IRGRP | S_IROTH)) == 0;
  return status.st_size <= largest_secret &&
         (is_owners_alone || is_secret_name(file.stem().native()) ||
          contains(head, "PRIVATE KEY") || hide_secrets(head) != head ||
          events_.without_secrets(head) != head);
}

// By the time of the last change of status, which no program can set back.
bool DataFilter::was_changed(const fs::path& file) const {
  struct stat status{};
  return ::lstat(file.c_str(), &status) == 0 &&
         std::tie(status.st_ctim.tv_sec, status.st_ctim.tv_nsec) >=
             std::tie(start_.tv_sec, start_.tv_nsec);
}

std::optional<struct stat> DataFilter::undeclared(const fs::path& file) {
  struct stat status{};
  if (!may_be_data(file) || is_in_exempt_place(file) || ::lstat(file.c_str(), &status) != 0 ||
      !S_ISREG(status.st_mode) || status.st_size == 0) {
    return std::nullopt;
  }
  if (was_changed(file) || is_installed(file) || is_behind_link_of_input(file)) {
    return std::nullopt;
  }
  const std::string head =
      fingerprint::read_text(file, status.st_size <= largest_secret ? largest_secret : 4);
  const bool is_program = head.starts_with("\177ELF") || head.starts_with("#!");
  if (head.empty() || is_program || may_hold_secret(file, status, head)) {
    return std::nullopt;
  }
  return status;
}

bool DataFilter::is_too_broad(const fs::path& folder) {
  find_exempt_places();
  const std::array<fs::path, 6> crowded{project_,
                                        real_path(places_.folder.path()),
                                        real_path(value_of(variables_, "HOME")),
                                        real_path(value_of(variables_, "TMPDIR")),
                                        "/tmp",
                                        "/mnt"};
  return std::ranges::any_of(
      crowded, [&](const fs::path& place) { return !place.empty() && is_within(place, folder); });
}

}  // namespace jobctl::runner
