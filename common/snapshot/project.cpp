#include "common/snapshot/project.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "common/base/encoding.hpp"
#include "common/base/error.hpp"
#include "common/snapshot/limits.hpp"

namespace jobctl::snapshot {
namespace {

fs::path resolved(const fs::path& path) {
  std::error_code error;
  const fs::path real = fs::weakly_canonical(path, error);
  return absolute_from("/", error ? path : real);
}

// The home folder, or one above it.
bool holds_home(const std::string& folder, const Environment& environment) {
  const fs::path home = value_of(environment, "HOME");
  return home.is_absolute() && is_at_or_below(resolved(home).native(), folder);
}

std::string find_top_level(std::string folder, Observations& observations) {
  while (!folder.empty() && !is_repository(folder, observations)) {
    folder = std::string(folder_of(folder));
  }
  return folder;
}

Scope descend(Scope scope, std::string folder, const std::string& goal,
              Observations& observations) {
  while (folder != goal) {
    std::string next = goal.substr(0, goal.find('/', folder.size() + 1));
    scope = scope.with_rules_of(folder, observations).of_entry(next, true);
    folder = std::move(next);
  }
  return scope;
}

// Each folder above the file has to be linked entry by entry.
void add_written_file(Project& project, const std::string& file, const std::string& declared) {
  for (auto above = folder_of(file); is_below(above, project.root); above = folder_of(above)) {
    if (!list_folder(std::string(above), limits::folder_entries).complete) {
      project.warnings.push_back(fmt::format(
          "the job may overwrite your {}, which lies in a folder of more than {} entries; write to "
          "{{output_dir}} instead",
          declared, limits::folder_entries));
      return;
    }
  }
  project.written.insert(file);
}

void add_declared_output(Project& project, const std::string& declared) {
  const fs::path typed = absolute_from(project.workdir, declared);
  // Links above it that stay in the project are followed, as they will be in the copy.
  const std::string real = resolved(typed.parent_path()) / typed.filename();
  const std::string path = is_below(real, project.root)
                               ? real
                               : respell_within(project.root, typed).value_or(typed.native());
  if (project.holds_workdir(path)) {
    throw bad_input(
        "the output folder '{}' holds the workdir, so it cannot start empty; name a "
        "folder inside the workdir",
        declared);
  }
  if (!is_below(path, project.root) &&
      (declared.starts_with('/') || !project.has_room_beside(path))) {
    project.warnings.push_back(fmt::format(
        "the output folder '{}' is outside the project, so it is not the run's own", declared));
    return;
  }
  if (kind_behind(path) == Kind::file) {
    add_written_file(project, path, declared);
    return;
  }
  for (std::string part = path; !part.empty(); part = std::string(folder_of(part))) {
    if (const Kind kind = kind_behind(part); kind == Kind::file || kind == Kind::special) {
      throw bad_input("the output folder '{}' cannot be made: {} is a file; name a folder",
                      declared, part);
    }
  }
  project.outputs.insert(path);
}

void add_input(Project& project, const fs::path& input) {
  const fs::path typed = absolute_from(project.workdir, input);
  project.inputs.insert(respell_within(project.root, typed).value_or(typed.native()));
  // It may be a link into an output folder, as best.pt -> checkpoints/epoch-9.pt is.
  project.inputs.insert(resolved(typed));
}

}  // namespace

Scope Scope::in_repository(std::shared_ptr<Repository> repository) const {
  Scope scope = *this;
  scope.git_rules_ = repository->base_rules();
  scope.git_ignored_ = false;
  scope.repository_ = std::move(repository);
  return scope;
}

namespace {

std::string own_rules_text(const std::string& folder, Observations& observations) {
  constexpr uint64_t largest = 1U << 20U;
  const std::string file = child_of(folder, ".jobctlignore");
  if (observations.stamp_through_link(file).size > largest) {
    throw bad_input("{} is longer than the limit of 1 MiB", file);
  }
  return to_utf8(observations.read(file), file);
}

}  // namespace

Scope Scope::with_rules_of(const std::string& folder, Observations& observations) const {
  Scope scope = *this;
  // A bare CR ends a line here. In .gitignore it is part of a name, as it is to git.
  scope.own_rules_ =
      own_rules_.with(folder, replace_all(own_rules_text(folder, observations), "\r", "\n"));
  if (repository_) {
    scope.git_rules_ = git_rules_.with(folder, observations.read(child_of(folder, ".gitignore")));
  }
  return scope;
}

Scope Scope::of_entry(std::string_view path, bool is_folder) const {
  Scope scope = *this;
  const auto own_verdict = own_rules_.verdict(path, is_folder);
  scope.own_ignored_ = own_verdict.value_or(false);
  // "!" in .jobctlignore also takes back what git ignores.
  scope.git_ignored_ =
      !own_verdict && (git_ignored_ || git_rules_.verdict(path, is_folder).value_or(false));
  return scope;
}

bool Scope::tracks(std::string_view file) const {
  return repository_ && repository_->tracks(file);
}

std::span<const std::string> Scope::tracked_below(std::string_view folder) const {
  return repository_ ? repository_->tracked_below(folder) : std::span<const std::string>();
}

bool Scope::ignores(std::string_view path) const {
  return own_ignored_ || (git_ignored_ && !tracks(path) && tracked_below(path).empty());
}

bool Project::has_room_beside(std::string_view path) const {
  return !is_at_or_below(path, root) && !is_below(root, path) &&
         levels_up(relative_to(root, path)) <= limits::levels_above;
}

std::vector<Candidate> project_candidates(const std::string& workdir, GitAccess& git) {
  const std::string top = find_top_level(workdir, git.observations);
  if (top.empty()) {
    return {{workdir}};
  }
  const Scope at_top = Scope().in_repository(std::make_shared<Repository>(top, git));
  if (top == workdir) {
    return {{top, at_top}};
  }
  const Scope at_workdir = descend(at_top, top, workdir, git.observations);
  // A repository of dotfiles, or a stray one in /tmp, is not a project.
  const bool is_shared = holds_home(top, git.environment) || (stamp_of(top).mode & S_ISVTX) != 0;
  if (at_workdir.ignores(workdir) || (is_shared && at_workdir.tracked_below(workdir).empty())) {
    return {{workdir}};
  }
  if (is_shared) {
    return {{workdir, at_workdir}};
  }
  return {{top, at_top}, {workdir, at_workdir}};
}

Project describe_project(const Candidate& candidate, const std::string& workdir,
                         const Request& request) {
  Project project{.root = candidate.root,
                  .workdir = workdir,
                  .scope = candidate.scope,
                  .is_home = holds_home(candidate.root, request.environment)};
  for (const std::string& output : request.outputs) {
    add_declared_output(project, output);
  }
  for (const fs::path& input : request.inputs) {
    add_input(project, input);
  }
  for (const fs::path& folder : request.own_folders) {
    // A job may itself submit, from its working copy in jobctl's home.
    if (std::string real = resolved(folder); !project.holds_workdir(real)) {
      project.own_folders.insert(std::move(real));
    }
  }
  return project;
}

}  // namespace jobctl::snapshot
