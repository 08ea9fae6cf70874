#include "providers/runner/workspace.hpp"

#include "common/base/error.hpp"
#include "common/base/placeholders.hpp"
#include "common/base/secrets.hpp"
#include "common/fingerprint/sections.hpp"
#include "providers/runner/checkpoints.hpp"
#include "providers/runner/job_environment.hpp"
#include "providers/runner/launch_files.hpp"
#include "providers/runner/machine_gpus.hpp"
#include "providers/runner/missing_files.hpp"
#include "providers/runner/setup.hpp"
#include "providers/runner/value_files.hpp"

namespace jobctl::runner {

Workspace::Workspace(const record::Launch& launch, const record::PrivateValues& values,
                     record::AttemptFolder folder, EventLog& events)
    : folder_(std::move(folder)), events_(events) {
  make_folder(folder_.output());
  prepare_checkpoints(folder_, launch.initial_checkpoints);
  if (!launch.in_place) {
    make_copy(launch);
  } else if (std::error_code error; !fs::is_directory(launch.workdir, error)) {
    throw not_found("the working folder {} is gone", launch.workdir.native());
  }
  write_order(launch, values);
  record_inputs(launch);
}

void Workspace::finish(const record::Launch& launch, Seconds setup_time) {
  if (setup_order_) {
    order_.env = environment_after_setup(order_.env, setup_variables());
    if (order_.timeout) {
      *order_.timeout -= std::min(setup_time, *order_.timeout);
    }
  }
  if (remote_) {
    remote_->note_additions();
  }
  arrange_observation(launch);
}

void Workspace::make_copy(const record::Launch& launch) {
  const snapshot::ObjectStore store(launch.objects_dir);
  copy_.emplace(store, snapshot::load_manifest(store, launch.snapshot), folder_.work(),
                launch.remote ? snapshot::Originals::out_of_reach : snapshot::Originals::at_hand);
  if (!copy_->missing_links().empty()) {
    const Strings names(copy_->missing_links().begin(), copy_->missing_links().end());
    events_.warn("link-missing",
                 fmt::format("gone since the submit, and not in the snapshot: {}", some_of(names)));
  }
  if (!launch.checkpoints.empty()) {
    checkpoint_link_ = absolute_from(copy_->cwd(), launch.checkpoints);
    if (is_within(copy_->cwd(), checkpoint_link_)) {
      throw bad_input("the checkpoint folder '{}' holds the working folder; name one below it",
                      launch.checkpoints);
    }
    link_checkpoints(folder_, checkpoint_link_);
  }
  if (launch.remote) {
    remote_.emplace(*copy_, folder_.work(), launch);
  }
}

ProjectPaths Workspace::paths() const {
  return {*copy_, folder_.work(), remote_ ? &*remote_ : nullptr};
}

fs::path Workspace::path_for_job(const record::DataInput& input) const {
  if (remote_ && !input.source.empty()) {
    return remote_->place_of(input);
  }
  return copy_ ? fs::path(paths().map(input.path.native())) : input.path;
}

void Workspace::write_order(const record::Launch& launch, const record::PrivateValues& values) {
  StringMap placeholders{{"output_dir", folder_.output()},
                         {"checkpoint_dir", folder_.checkpoints()},
                         {"brace:open", "{"}};
  for (const record::DataInput& input : launch.data) {
    if (input.declared) {
      placeholders[input.name] = path_for_job(input);
    }
  }
  for (const auto& [name, value] : values.secrets) {
    placeholders[secret_placeholder_name(name)] = value;
  }
  write_value_files(launch, folder_, placeholders);
  order_ = {.argv = launch.command,
            .cwd = copy_ ? copy_->cwd() : launch.workdir,
            .umask = launch.umask,
            .timeout = launch.timeout,
            .kill_grace = launch.kill_grace};
  order_.env = job_environment(values.environment, launch, placeholders, folder_, order_.cwd);
  if (copy_) {
    order_.argv = paths().map_command(launch.command);
    if (const auto entry = order_.env.find("PYTHONPATH"); entry != order_.env.end()) {
      entry->second = paths().map_list(entry->second);
    }
  }
  order_.argv = substitute_command(order_.argv, placeholders);
  if (!remote_) {
    return;
  }
  if (!launch.setup.empty()) {
    const Strings script =
        substitute_command(paths().map_command({"sh", "-c", launch.setup}), placeholders);
    setup_order_ = order_;
    setup_order_->argv = setup_command(script.back(), setup_variables());
    setup_order_->is_setup = true;
  }
  order_.checkpoints = folder_.checkpoints();
  order_.cut_note = cut_checkpoint_note(folder_);
}

void Workspace::record_inputs(const record::Launch& launch) const {
  fingerprint::DataPaths inputs;
  for (const record::DataInput& input : launch.data) {
    inputs[input.name] = path_for_job(input);
    if (std::error_code error; input.declared && !fs::exists(inputs[input.name], error)) {
      throw not_found(
          "the data '{}' is missing at {}. What an earlier job writes stays in its own "
          "copy, unless that job runs --in-place",
          input.name, input.path.native());
    }
  }
  Json data = fingerprint::fingerprint_data(inputs, launch.cache_dir);
  for (const record::DataInput& input : launch.data) {
    if (data.contains(input.name) && data[input.name].is_object()) {
      Json& entry = data[input.name];
      const auto at_home = try_parse_json(input.parcel.empty() ? "" : input.local_fingerprint);
      if (at_home && at_home->is_object() && entry.value("method", "") == "manifest") {
        entry["hash"] = at_home->value("hash", Json());
        entry["file_hashes"] = at_home->value("file_hashes", Json::object());
      }
      entry["path"] = input.path.empty() ? input.source : input.path;
    }
  }
  events_.append(record::Fingerprinted{Json{{"data", std::move(data)}}});
}

void Workspace::arrange_observation(const record::Launch& launch) {
  observed_.gpus = launch.gpus;
  observed_.cache_dir = launch.cache_dir;
  observed_.variables = order_.env;
  observed_.nodes = launch.nodes;
  Strings search_paths{value_of(order_.env, "PATH"), own_variable("PATH")};
  std::erase(search_paths, "");
  observed_.search_path = join(search_paths, ":");
  if (launch.all_gpus && launch.gpus_wanted > 0) {
    observe_machine_gpus(observed_, order_.env, launch.gpus_wanted, events_);
  }
  if (copy_) {
    observed_.copy = {copy_->manifest().root, copy_->root()};
  }
  const fs::path report = folder_.path() / ".python-report";
  if (launch.python_hook &&
      fingerprint::enable_python_hook(order_.env, launch.cache_dir, report, observed_.copy)) {
    observed_.report_file = report;
  }
}

JobPlaces Workspace::places(const record::Launch& launch) const {
  JobPlaces places{.folder = folder_,
                   .cwd = order_.cwd,
                   .project = copy_ ? copy_->manifest().root : launch.workdir,
                   .copy = copy_ ? copy_->root() : fs::path(),
                   .cache_dir = launch.cache_dir,
                   .objects_dir = launch.objects_dir,
                   .snapshot = copy_ ? "" : launch.snapshot};
  for (const record::DataInput& input : launch.data) {
    places.inputs.push_back(path_for_job(input));
  }
  return places;
}

std::vector<fs::path> Workspace::shared_folders() const {
  if (!copy_) {
    return {order_.cwd};
  }
  std::vector<fs::path> folders;
  for (const snapshot::LinkedEntry& link : copy_->manifest().links) {
    if (!remote_ && link.reason == snapshot::LinkReason::ignored) {
      folders.push_back(copy_->manifest().root / link.path);
    }
  }
  return folders;
}

std::string Workspace::missing_file_hint(const record::Launch& launch,
                                         std::string_view log_tail) const {
  for (const fs::path& name : files_said_missing(log_tail, order_.cwd)) {
    if (remote_ && remote_->was_left_behind(absolute_from(order_.cwd, name))) {
      return fmt::format(
          "; {0} is not in the snapshot, so it stayed on your machine; `--data NAME={0}` brings "
          "it along",
          name.native());
    }
    if (std::error_code error; !remote_ && fs::exists(launch.workdir / name, error)) {
      return fmt::format(
          "; your folder has {0} but the run's copy does not, since it is in an output "
          "folder or is newer than the submit; `--data NAME={0}` brings it along",
          name.native());
    }
  }
  return "";
}

void Workspace::tidy() const {
  std::error_code ignored;
  fs::remove(observed_.report_file, ignored);
  remove_value_files(folder_);
  if (!copy_) {
    return;
  }
  if (fs::read_symlink(checkpoint_link_, ignored) == folder_.checkpoints()) {
    fs::remove(checkpoint_link_, ignored);
  }
  Strings writes;
  for (const snapshot::LinkWrite& write : copy_->written_links()) {
    writes.push_back(fmt::format("{} (through {})", write.changed.native(), write.link));
  }
  if (!writes.empty()) {
    events_.warn("link-written",
                 fmt::format("changed outside the working copy while the job ran: {}; to give each "
                             "run a folder of its own, list it under outputs",
                             some_of(writes)));
  }
  if (remote_) {
    remote_->remove_untouched_additions();
  }
  copy_->prune();
}

void abandon_workspace(const record::AttemptFolder& folder) {
  abandon_checkpoint_copy(folder);
  remove_value_files(folder);
  remove_tree(folder.work());
}

void prune_workspace(const record::AttemptFolder& folder) {
  remove_value_files(folder);
  try {
    if (const record::Launch launch = read_launch(folder); !launch.in_place) {
      const snapshot::ObjectStore store(launch.objects_dir);
      snapshot::prune_copy(snapshot::load_manifest(store, launch.snapshot), folder.work());
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a whole copy only takes room
  }
}

}  // namespace jobctl::runner
