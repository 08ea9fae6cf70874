#include "scheduler/daemon/code_record.hpp"

#include <algorithm>

namespace jobctl::daemon {
namespace {

snapshot::Request snapshot_request(const config::PreparedRun& run) {
  snapshot::Request request{.workdir = run.job.workdir, .outputs = run.outputs};
  if (!run.job.checkpoints.empty()) {
    request.outputs.push_back(run.job.checkpoints);
  }
  for (const record::DataInput& input : run.data) {
    request.inputs.push_back(input.path);
  }
  // Only these matter to a snapshot, and leaving out the rest lets the runs of a batch share one.
  const auto add_if_outside = [&](const std::string& text) {
    if (contains(text, "../")) {
      request.command.push_back(text);
    }
  };
  std::ranges::for_each(run.command, add_if_outside);
  for (const auto& [name, value] : run.env) {
    add_if_outside(value);
  }
  return request;
}

}  // namespace

Json code_section(const snapshot::Manifest& manifest, const config::PreparedRun& run) {
  std::vector<fs::path> excluded = snapshot_request(run).inputs;
  if (!run.job.job_file.empty()) {
    excluded.push_back(run.job.job_file);
  }
  Json section = {{"hash", snapshot::code_hash(manifest, excluded)}, {"git", nullptr}};
  if (const auto& git = manifest.git) {
    section["git"] = {{"commit", git->commit}, {"branch", git->branch}, {"dirty", git->dirty}};
  }
  return section;
}

CodeRecorder::CodeRecorder(Daemon& daemon, const Environment& submitters, bool measure_only)
    : daemon_(&daemon),
      common_{.environment = submitters,
              .own_folders = {daemon.home.root,
                              daemon.home.runs_dir(daemon.registry.settings()->runs_dir)},
              .store = !measure_only} {}

const RecordedCode& CodeRecorder::record(const config::PreparedRun& run) {
  snapshot::Request request = snapshot_request(run);
  const std::string key =
      dump_json(Json::array({request.workdir, request.outputs, request.inputs, request.command,
                             run.job.job_file, run.job.in_place}));
  if (!recorded_.contains(key)) {
    recorded_.emplace(key, take(run, std::move(request)));
  }
  return recorded_.at(key);
}

RecordedCode CodeRecorder::take(const config::PreparedRun& run, snapshot::Request request) const {
  request.environment = common_.environment;
  request.own_folders = common_.own_folders;
  request.store = common_.store;
  try {
    RecordedCode code{.snapshot = daemon_->snapshotter.take(request)};
    code.section = code_section(*code.snapshot.manifest, run);
    if (run.job.in_place) {
      code.snapshot.warnings.clear();  // they are about the copy
    }
    return code;
  } catch (const snapshot::TooLarge&) {
    if (!run.job.in_place) {
      throw;
    }
    return {.section = {{"unknown", "it ran in place, in a folder that is too large to record"}}};
  }
}

}  // namespace jobctl::daemon
