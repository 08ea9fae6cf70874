#include "scheduler/daemon/rerun.hpp"

#include <algorithm>

#include "common/fingerprint/sections.hpp"
#include "scheduler/daemon/imported.hpp"

namespace jobctl::daemon {
namespace {

std::vector<analysis::Difference> drift_since(const Daemon& daemon, const Original& original,
                                              Json recorded, const Environment& environment) {
  if (original.code && recorded.contains("data") && recorded["data"].is_object()) {
    for (const record::DataInput& input : original.spec.prepared.data) {
      if (is_stored(*original.code->snapshot.manifest, input.path)) {
        recorded["data"].erase(input.name);
      }
    }
  }
  if (!recorded.contains("cpu")) {
    return {};  // it never started
  }
  const Json present = fingerprint::probe_again(recorded, environment, daemon.home.cache());
  return analysis::diff_fingerprints(recorded, present).differences;
}

std::string note_on_code(Daemon& daemon, const Original& original, const Environment& environment) {
  const config::PreparedRun& run = original.spec.prepared;
  std::string change = "has changed since";
  try {
    if (!fs::is_directory(run.job.workdir)) {
      change = "is gone";
    } else if (CodeRecorder(daemon, environment, true).record(run).section.value("hash", "") ==
               original.spec.code.value("hash", "")) {
      return "";
    }
  } catch (const snapshot::TooLarge&) {
    change = "may have changed since";
  }
  return fmt::format("the code in {} {}; the rerun uses {}", run.job.workdir.native(), change,
                     original.code ? "a copy of the recorded code" : "the code as it is now");
}

}  // namespace

bool is_stored(const snapshot::Manifest& manifest, const fs::path& data) {
  const auto name = snapshot::project_path(manifest, data);
  return name && std::ranges::none_of(manifest.links, [&](const snapshot::LinkedEntry& link) {
           return is_within(link.path, *name) || is_within(*name, link.path);
         });
}

Strings restore_variables(Environment& environment, const Environment& recorded) {
  const Environment callers = environment;
  std::erase_if(environment, [](const auto& variable) {
    return variable.first != "PATH" && is_restored_by_rerun(variable.first);
  });
  for (const auto& [name, value] : recorded) {
    environment[name] = value;
  }
  Environment all = callers;
  all.insert(recorded.begin(), recorded.end());
  Strings differing;
  for (const auto& [name, value] : all) {
    if (value_of(callers, name) != value_of(environment, name)) {
      differing.push_back(name);
    }
  }
  return differing;
}

Rerun rerun(Daemon& daemon, SubmitRequest request, const std::string& reference,
            const config::Overlay& overlay) {
  Original original;
  Json recorded;
  daemon.store.read([&](store::Database& database) {
    const store::RunRow row = store::find_run(database, reference);
    expect_to_be_repeatable(row);
    original = {.id = row.id, .spec = store::load_spec(database, row.key)};
    recorded = store::load_fingerprint(database, row.key);
  });
  const config::Job& first = original.spec.prepared.job;
  config::Job job = first;
  job.after.clear();
  if (!original.spec.experiment.is_null()) {  // its rerun is the user's own
    job.name.clear();
    job.group.clear();
  }
  config::apply_overlay(job, overlay, request.submitter);
  if (!fs::is_directory(job.workdir) && !original.spec.snapshot.empty()) {
    job.in_place = false;  // there is no place any more, but there is a record of it
  }
  if (const std::string& id = original.spec.snapshot;
      !id.empty() && !job.in_place && job.workdir == first.workdir) {
    original.code = {{id, std::make_shared<const snapshot::Manifest>(
                              snapshot::load_manifest(daemon.home.objects(), id))},
                     original.spec.code};
  }

  Environment& environment = request.submitter.environment;
  const Strings restored = restore_variables(environment, original.spec.inherited);
  const std::string code_note = note_on_code(daemon, original, environment);
  Rerun result{.drift = drift_since(daemon, original, std::move(recorded), environment)};
  result.submitted = submit_jobs(daemon, request, {job}, &original);
  if (!code_note.empty()) {
    result.submitted.warnings.push_back(code_note);
  }
  if (!restored.empty()) {
    result.submitted.warnings.push_back(fmt::format(
        "this shell differs in {}; the rerun uses the recorded values, unless --env gives others",
        join(restored, ", ")));
  }
  return result;
}

}  // namespace jobctl::daemon
