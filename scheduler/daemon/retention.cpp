#include "scheduler/daemon/retention.hpp"

#include <set>

#include "scheduler/store/schema.hpp"
#include "scheduler/store/sweeps.hpp"

namespace jobctl::daemon {

JOBCTL_JSON_FIELDS(Freed, id, name, bytes)
JOBCTL_JSON_FIELDS(Kept, id, reason)

namespace {

std::string why_kept(store::Database& database, const store::RunRow& run) {
  if (!core::is_finished(run.state)) {
    return fmt::format("it is {}; cancel it first", core::name_of(run.state));
  }
  if (run.pinned) {
    return fmt::format("it is pinned; `jobctl unpin {}` allows it", run.id);
  }
  if (const std::string sweep = store::sweep_needing_checkpoints(database, run.id);
      !sweep.empty()) {
    return fmt::format("sweep {} needs its checkpoints", sweep);
  }
  const std::string heir = store::run_needing_checkpoints(database, run.id);
  return heir.empty() ? "" : fmt::format("run {} needs its checkpoints", heir);
}

// One run at a time, so that submissions go on between them. The files go first: a crash then
// leaves a record to try again by, and not a folder that nothing names.
void clear_run(Daemon& daemon, const std::string& id,
               void (*update_record)(store::Database&, store::RunKey), Cleared& cleared) {
  const std::lock_guard no_submissions(daemon.retention);
  std::string reason;
  const auto run = daemon.store.read([&](store::Database& database) {
    auto row = store::run_with_id(database, id);
    reason = row ? why_kept(database, *row) : "";
    return row;
  });
  if (!run) {
    return;
  }
  const fs::path folder = daemon.home.run_folder(*run);
  const uint64_t bytes = reason.empty() ? tree_size(folder) : 0;
  if (reason.empty() && update_record && !remove_tree(folder)) {
    reason = fmt::format("not all of {} can be deleted", folder.native());
  }
  if (!reason.empty()) {
    cleared.kept.push_back({id, reason});
    return;
  }
  if (update_record) {
    daemon.store.write(
        [=, key = run->key](store::Database& database) { update_record(database, key); });
    daemon.store.flush();
  }
  cleared.runs.push_back({id, run->name, bytes});
}

uint64_t clear_unused_code(Daemon& daemon, bool measure_only) {
  const std::lock_guard no_submissions(daemon.retention);
  if (!measure_only) {
    daemon.store.flush();  // a submission whose commit is late uses objects too
  }
  const snapshot::ObjectStore objects = daemon.home.objects();
  std::set<std::string> used;
  for (const std::string& id : daemon.store.read(store::snapshots_in_use)) {
    used.insert(id);
    for (const snapshot::FileEntry& file : snapshot::load_manifest(objects, id).files) {
      used.insert(file.hash);
    }
  }
  uint64_t bytes = 0;
  for (const snapshot::StoredObject& object : objects.list()) {
    if (used.contains(object.id)) {
      continue;
    }
    bytes += object.size;
    if (!measure_only) {
      objects.remove(object.id);
    }
  }
  if (!measure_only) {
    objects.remove_drafts();
    daemon.store.write(store::delete_unused_sections);
    daemon.store.write(store::give_back_free_pages);
    daemon.store.flush();
  }
  return bytes;
}

}  // namespace

Cleared remove_runs(Daemon& daemon, const Strings& ids) {
  Cleared cleared;
  for (const std::string& id : ids) {
    clear_run(daemon, id, store::delete_run, cleared);
  }
  daemon.store.write(store::delete_emptied_sweeps);
  daemon.store.flush();
  return cleared;
}

Cleared collect_garbage(Daemon& daemon, const Garbage& garbage) {
  Cleared cleared;
  const Timestamp cut_off = now() - garbage.older_than;
  for (const store::RunRow& run : daemon.store.read(
           [&](store::Database& database) { return store::list_runs(database, garbage.filter); })) {
    // An imported run ended before it came here.
    if (run.has_files && run.ended_at && std::max(*run.ended_at, run.submitted_at) <= cut_off) {
      clear_run(daemon, run.id, garbage.measure_only ? nullptr : store::note_files_removed,
                cleared);
    }
  }
  cleared.snapshot_bytes = clear_unused_code(daemon, garbage.measure_only);
  return cleared;
}

void pin_runs(Daemon& daemon, const std::vector<store::RunRow>& runs, bool pinned) {
  const std::shared_lock nothing_removed(daemon.retention);
  daemon.store.write([runs, pinned](store::Database& database) {
    for (const store::RunRow& run : runs) {
      store::set_pinned(database, run.key, pinned);
    }
  });
  daemon.store.flush();
}

}  // namespace jobctl::daemon
