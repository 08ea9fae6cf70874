#include "scheduler/store/runs.hpp"

#include <algorithm>

#include "common/base/error.hpp"
#include "config/saved_config.hpp"
#include "scheduler/store/columns.hpp"

namespace jobctl::store {

JOBCTL_JSON_FIELDS(RunSpec, prepared, snapshot, code, inherited, umask, python_hook,
                   checkpoints_from, rerun_of, experiment)
JOBCTL_JSON_FIELDS(Traits, code_hash, data_hash, gpu_model, frameworks)

namespace {

std::string select_rows(std::string_view rest) {
  return fmt::format(
      "SELECT ord, id, name, grp, submitted_at, runs_dir, command, params, seed, state, reason, "
      "exit_code, provider, priority, attempts, started_at, ended_at, duration, warnings, pinned, "
      "has_files, cost FROM runs {}",
      rest);
}

RunRow row_from(const Query& query) {
  return {.key = query.integer(0),
          .id = query.text(1),
          .name = query.text(2),
          .group = query.text(3),
          .submitted_at = Timestamp(Seconds(query.real(4))),
          .runs_dir = query.text(5),
          .command = json_column<Strings>(query, 6),
          .params = json_column<StringMap>(query, 7),
          .seed = query.maybe_integer(8),
          .state = core::state_named(query.view(9)),
          .reason = query.text(10),
          .exit_code = query.maybe_integer(11),
          .provider = query.text(12),
          .priority = static_cast<int>(query.integer(13)),
          .attempts = static_cast<int>(query.integer(14)),
          .started_at = query.maybe_time(15),
          .ended_at = query.maybe_time(16),
          .duration = std::optional<Seconds>(query.maybe_real(17)),
          .warnings = json_column<StringMap>(query, 18),
          .pinned = query.integer(19) != 0,
          .has_files = query.integer(20) != 0,
          .cost = query.maybe_real(21)};
}

std::optional<RunRow> first_row(Query query) {
  return query.next() ? std::optional(row_from(query)) : std::nullopt;
}

StringMap configuration_params(const config::PreparedRun& prepared) {
  StringMap params = prepared.params;
  for (const Strings* names : {&prepared.location_params, &prepared.seed_params}) {
    for (const std::string& name : *names) {
      params.erase(name);
    }
  }
  return params;
}

}  // namespace

void insert_run(Database& database, const NewRun& run, Timestamp time) {
  const config::PreparedRun& prepared = run.spec.prepared;
  database.run(
      "INSERT INTO runs (ord, id, name, grp, submission, submitted_at, runs_dir, command, params, "
      "configuration_params, seed) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      run.run.order, run.run.id, prepared.name, prepared.job.group, run.submission, time,
      run.runs_dir.native(), dump_json(prepared.command), dump_json(prepared.params),
      dump_json(configuration_params(prepared)), prepared.seed);
  database.run("INSERT INTO specs VALUES (?, ?, ?)", run.run.order, run.spec.snapshot,
               dump_json(run.spec));
  database.run("INSERT INTO queue (run, private_id, checkpoints_from) VALUES (?, ?, ?)",
               run.run.order, run.private_id, run.spec.checkpoints_from);
}

void save_run(Database& database, const core::Run& run, Timestamp time) {
  const bool finished = core::is_finished(run.state);
  const std::string provider =
      run.demand.providers.size() == 1 ? run.demand.providers.front() : run.placement.provider;
  database.run(
      "UPDATE runs SET state = ?, reason = ?, exit_code = ?, provider = ?, priority = ?, "
      "attempts = ?, ended_at = ? WHERE ord = ?",
      core::name_of(run.state), run.reason, run.exit_code, provider, run.priority, run.attempt,
      finished ? std::optional(run.ended_at.value_or(time)) : std::nullopt, run.order);
  if (finished) {
    database.run("DELETE FROM queue WHERE run = ?", run.order);
  } else {
    database.run("UPDATE queue SET body = ? WHERE run = ?", dump_json(run), run.order);
  }
}

void save_observed(Database& database, RunKey run, const Observed& observed) {
  database.run(
      "UPDATE runs SET started_at = ?, duration = ?, warnings = ?, configuration = ?, traits = ? "
      "WHERE ord = ?",
      observed.started_at, observed.duration, dump_json(observed.warnings), observed.configuration,
      dump_json(observed.traits), run);
}

void save_config_params(Database& database, RunKey run, const Json& section) {
  config::PreparedRun prepared = load_spec(database, run).prepared;
  config::adopt_config(prepared, section);
  database.run("UPDATE runs SET params = ?, configuration_params = ?, seed = ? WHERE ord = ?",
               dump_json(prepared.params), dump_json(configuration_params(prepared)), prepared.seed,
               run);
}

void set_pinned(Database& database, RunKey run, bool pinned) {
  database.run("UPDATE runs SET pinned = ? WHERE ord = ?", pinned, run);
}

void note_files_removed(Database& database, RunKey run) {
  database.run("UPDATE runs SET has_files = 0 WHERE ord = ?", run);
}

void delete_run(Database& database, RunKey run) {
  for (const char* table : {"specs", "attempts", "series", "chunks"}) {
    database.run(fmt::format("DELETE FROM {} WHERE run = ?", table), run);
  }
  database.run("DELETE FROM runs WHERE ord = ?", run);
}

void set_flag(Database& database, std::string_view flag, bool set) {
  database.run(set ? "INSERT OR IGNORE INTO flags VALUES (?)" : "DELETE FROM flags WHERE name = ?",
               flag);
}

bool has_flag(Database& database, std::string_view flag) {
  return database.query("SELECT 1 FROM flags WHERE name = ?", flag).next();
}

std::vector<UnfinishedRun> unfinished_runs(Database& database) {
  std::vector<UnfinishedRun> runs;
  for (Query query = database.query("SELECT body, private_id FROM queue"); query.next();) {
    runs.push_back({json_column<core::Run>(query, 0), query.text(1)});
  }
  return runs;
}

RunKey last_run_key(Database& database) {
  Query query = database.query("SELECT seq FROM sqlite_sequence WHERE name = 'runs'");
  return query.next() ? query.integer(0) : 0;
}

std::optional<RunRow> run_with_id(Database& database, const std::string& id) {
  return first_row(database.query(select_rows("WHERE id = ?"), id));
}

RunRow find_run(Database& database, const std::string& reference) {
  auto row = run_with_id(database, reference);
  if (!row && reference == "last") {
    row = first_row(database.query(
        select_rows(fmt::format("WHERE {} ORDER BY ord DESC LIMIT 1", no_experiment))));
    if (!row) {
      throw not_found("there are no runs yet; `jobctl submit` queues one");
    }
  }
  if (!row) {
    row = first_row(
        database.query(select_rows("WHERE name = ? ORDER BY ord DESC LIMIT 1"), reference));
  }
  if (!row) {
    const std::string hint = did_you_mean(
        reference, text_column(database.query(
                       "WITH recent AS (SELECT id, name FROM runs ORDER BY ord DESC LIMIT 1000) "
                       "SELECT id FROM recent UNION SELECT name FROM recent")));
    throw not_found("no run has the id or name '{}'{}", reference,
                    hint.empty() ? "; `jobctl list` shows the runs" : hint);
  }
  return std::move(*row);
}

RunSpec load_spec(Database& database, RunKey run) {
  Query query = database.query("SELECT body FROM specs WHERE run = ?", run);
  if (!query.next()) {
    throw not_found("the run has been removed");
  }
  return json_column<RunSpec>(query, 0);
}

Strings runs_of_submission(Database& database, const std::string& submission) {
  return text_column(database.query(
      "SELECT id FROM runs WHERE submission = ? AND submission != '' ORDER BY ord", submission));
}

std::string where_clause(const RunFilter& filter) {
  std::string clause = "WHERE " + group_condition(filter.group);
  if (filter.states.empty()) {
    return clause;
  }
  Strings names;
  std::ranges::transform(filter.states, std::back_inserter(names), core::name_of);
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  const bool only_unfinished = std::ranges::none_of(filter.states, core::is_finished);
  return fmt::format("{} AND state IN ('{}'){}", clause, join(names, "', '"),
                     only_unfinished ? " AND ord IN (SELECT run FROM queue)" : "");
}

RunRow load_run(Database& database, RunKey run) {
  return first_row(database.query(select_rows("WHERE ord = ?"), run)).value();
}

std::vector<RunRow> list_runs(Database& database, const RunFilter& filter) {
  std::vector<RunRow> rows;
  for (Query query =
           database.query(select_rows(where_clause(filter) + " ORDER BY ord DESC LIMIT ?2"),
                          filter.group, filter.limit.value_or(-1));
       query.next();) {
    rows.push_back(row_from(query));
  }
  std::ranges::reverse(rows);
  return rows;
}

int64_t count_runs(Database& database, const RunFilter& filter) {
  // Without any condition SQLite counts pages, not rows.
  Query query =
      filter.group || !filter.states.empty()
          ? database.query("SELECT count(*) FROM runs " + where_clause(filter), filter.group)
          : database.query("SELECT count(*) FROM runs");
  query.next();
  return query.integer(0);
}

void expect_group(Database& database, const std::string& group) {
  if (list_runs(database, {.group = group, .limit = 1}).empty()) {
    if (Query sweep = database.query("SELECT grp FROM sweeps WHERE ?1 IN (id, name, 'last') AND "
                                     "grp != ?1 ORDER BY rowid DESC",
                                     group);
        sweep.next()) {
      throw not_found(
          "no run is in the group '{}'; the sweep that goes by that name has the group {}", group,
          sweep.view(0));
    }
    const Strings groups =
        text_column(database.query("SELECT DISTINCT grp FROM runs WHERE grp != ''"));
    throw not_found("no run is in the group '{}'{}", group, did_you_mean(group, groups));
  }
}

bool any_unfinished(Database& database, const std::optional<std::string>& group) {
  return database
      .query("SELECT 1 FROM queue CROSS JOIN runs ON ord = run WHERE " + group_condition(group),
             group)
      .next();
}

std::string run_needing_checkpoints(Database& database, const std::string& id) {
  Query query = database.query(
      "SELECT id FROM queue CROSS JOIN runs ON ord = run WHERE checkpoints_from = ?", id);
  return query.next() ? query.text(0) : "";
}

Strings snapshots_in_use(Database& database) {
  return text_column(
      database.query("SELECT snapshot FROM specs WHERE snapshot != '' "
                     "UNION SELECT snapshot FROM sweeps WHERE snapshot != ''"));
}

}  // namespace jobctl::store
