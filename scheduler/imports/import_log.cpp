#include "scheduler/imports/import_log.hpp"

#include "common/base/ids.hpp"
#include "common/record/layout.hpp"
#include "scheduler/daemon/imported.hpp"
#include "scheduler/imports/drafts.hpp"

namespace jobctl::imports {
namespace {

constexpr size_t id_length = 8;

std::string events_of(const ImportedRun& run) {
  std::string lines;
  const auto add = [&](std::string_view type, Timestamp time, Json members) {
    members.update({{"type", type}, {"time", time}});
    lines += dump_json(members) + "\n";
  };
  if (run.started_at) {
    add(record::Started::type, *run.started_at, Json::object());
  }
  add(record::Fingerprinted::type, run.ended_at, {{"sections", run.fingerprint}});
  for (const auto& [code, message] : run.warnings) {
    add(record::Warned::type, run.ended_at, {{"code", code}, {"message", message}});
  }
  add(record::Ended::type, run.ended_at, run.result);
  return lines;
}

// The user may delete the original as soon as the run is there.
void write_for_good(const fs::path& file, std::string_view bytes) {
  make_folder(file.parent_path());
  replace_file(file, bytes, Durability::power_loss);
}

void write_folder(const ImportedRun& run, const fs::path& run_folder) {
  const record::AttemptFolder attempt(run_folder, 1);
  make_folder(run_folder, 0700);
  for (int rank = 0; const RankLog& log : run.ranks) {
    const record::AttemptFolder node = attempt.node(rank++);
    write_for_good(node.log(), log.text);
    if (!log.times.empty()) {
      write_for_good(daemon::line_times_file(node.log()), daemon::pack_line_times(log.times));
    }
  }
  if (!run.parameter_servers_log.empty()) {
    write_for_good(attempt.output() / "parameter-servers.log", run.parameter_servers_log);
  }
  write_for_good(attempt.events(), events_of(run));
  sync_to_disk(run_folder);
}

}  // namespace

daemon::Submitted import_log(daemon::Daemon& served, const LogImport& request,
                             const std::string& token) {
  // Also bounds the memory that imports take.
  const auto alone = served.submitting.claim(Drafts::one_at_a_time);
  Strings earlier = served.store.read(
      [&](store::Database& database) { return store::runs_of_submission(database, token); });
  if (!earlier.empty()) {
    return {.ids = std::move(earlier)};
  }
  if (served.registry.settings()->providers.contains(std::string(daemon::imported_provider))) {
    throw conflict("imported runs show the provider '{}', so rename that one in your settings",
                   daemon::imported_provider);
  }
  ImportedRun run = read_run(request, now());
  const std::shared_lock nothing_removed(served.retention);
  Drafts drafts(served);
  const std::string id = drafts.free_id(random_id(id_length));
  write_folder(run, drafts.scratch() / id);
  drafts.add(drafts.scratch() / id, id, daemon::imported_provider, std::move(run.spec), token);
  drafts.commit();
  for (const auto& [code, message] : run.warnings) {
    run.notes.push_back(message);
  }
  return {.ids = {id}, .warnings = std::move(run.notes)};
}

}  // namespace jobctl::imports
