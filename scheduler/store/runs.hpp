#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/base/json.hpp"
#include "config/prepare.hpp"
#include "scheduler/core/run.hpp"
#include "scheduler/store/database.hpp"

namespace jobctl::store {

// The key of a run in every table: its place in the order of submission.
using RunKey = int64_t;

// What was submitted. It never changes, and it is enough to run the job again.
struct RunSpec {
  config::PreparedRun prepared;
  std::string snapshot;   // empty for an in-place run in a folder that is too large
  Json code;              // the fingerprint's section
  Environment inherited;  // the submitter's variables that a rerun restores
  uint32_t umask = 022;
  bool python_hook = true;
  std::string checkpoints_from;  // a run's id
  std::string rerun_of;
  Json experiment;  // what `explain --verify` has swapped in it; null for other runs
};
JOBCTL_JSON_CONVERTIBLE(RunSpec);

// What decides whether two runs can be compared.
struct Traits {
  std::string code_hash;
  std::string data_hash;
  std::string gpu_model;
  StringMap frameworks;
};
JOBCTL_JSON_CONVERTIBLE(Traits);

// What the run's latest attempt has shown.
struct Observed {
  std::optional<Timestamp> started_at;
  std::optional<Seconds> duration;
  StringMap warnings;  // by code
  std::string configuration;
  Traits traits;
};

struct RunRow {
  RunKey key = 0;
  std::string id;
  std::string name;
  std::string group;
  Timestamp submitted_at;
  fs::path runs_dir;  // empty for the default, so that a home folder can be moved
  Strings command;
  StringMap params;
  std::optional<int64_t> seed;

  core::State state = core::State::queued;
  std::string reason;
  std::optional<int> exit_code;
  std::string provider;
  int priority = 0;
  int attempts = 0;
  std::optional<Timestamp> started_at;
  std::optional<Timestamp> ended_at;
  std::optional<Seconds> duration;
  StringMap warnings;
  bool pinned = false;
  bool has_files = true;
  std::optional<double> cost;  // as of its last attempt's end
};

struct NewRun {
  core::Run run;
  RunSpec spec;
  std::string submission;  // the client's token, which makes a repeated request harmless
  std::string private_id;
  fs::path runs_dir;
};

// `save_run` completes it.
void insert_run(Database& database, const NewRun& run, Timestamp time);
void save_run(Database& database, const core::Run& run, Timestamp time);
void save_observed(Database& database, RunKey run, const Observed& observed);
// Gives the run the params of its fingerprint's `config` section, below those of its command.
void save_config_params(Database& database, RunKey run, const Json& section);
void set_pinned(Database& database, RunKey run, bool pinned);
void note_files_removed(Database& database, RunKey run);
// With its attempts and metrics.
void delete_run(Database& database, RunKey run);

constexpr std::string_view queue_paused_flag = "paused";
constexpr std::string_view gpu_note_flag = "told of GPUs";
void set_flag(Database& database, std::string_view flag, bool set);
bool has_flag(Database& database, std::string_view flag);

struct UnfinishedRun {
  core::Run run;
  std::string private_id;
};
std::vector<UnfinishedRun> unfinished_runs(Database& database);
// A key is never used twice, even after its run is deleted.
RunKey last_run_key(Database& database);

// By id, else by name (the newest), else "last". Throws not_found, with near names.
RunRow find_run(Database& database, const std::string& reference);
std::optional<RunRow> run_with_id(Database& database, const std::string& id);
RunSpec load_spec(Database& database, RunKey run);
Strings runs_of_submission(Database& database, const std::string& submission);

struct RunFilter {
  std::optional<std::string> group;
  std::vector<core::State> states;  // empty: any
  std::optional<int64_t> limit;     // the newest so many
};
// For a query whose first parameter is the group.
std::string where_clause(const RunFilter& filter);
RunRow load_run(Database& database, RunKey run);
// Oldest first.
std::vector<RunRow> list_runs(Database& database, const RunFilter& filter);
int64_t count_runs(Database& database, const RunFilter& filter);
// Throws not_found, with near names, unless some run is in the group.
void expect_group(Database& database, const std::string& group);
bool any_unfinished(Database& database, const std::optional<std::string>& group);

// The id of an unfinished run that is to start from this one's checkpoints; empty if none is.
std::string run_needing_checkpoints(Database& database, const std::string& id);
Strings snapshots_in_use(Database& database);

}  // namespace jobctl::store
