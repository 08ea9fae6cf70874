#include "scheduler/store/schema.hpp"

#include <array>

#include "common/base/error.hpp"

namespace jobctl::store {
namespace {

// Migration N leads to format N. A released one never changes: add the next.
constexpr std::array migrations{R"sql(
  -- Narrow, so that listing and ranking read little. Other tables name a run by its `ord`.
  CREATE TABLE runs (
    ord INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    grp TEXT NOT NULL,
    submission TEXT NOT NULL,
    submitted_at REAL NOT NULL,
    runs_dir TEXT NOT NULL,
    command TEXT NOT NULL,
    params TEXT NOT NULL,
    configuration_params TEXT NOT NULL,
    seed INTEGER,
    state TEXT NOT NULL DEFAULT 'queued',
    reason TEXT NOT NULL DEFAULT '',
    exit_code INTEGER,
    provider TEXT NOT NULL DEFAULT '',
    priority INTEGER NOT NULL DEFAULT 0,
    attempts INTEGER NOT NULL DEFAULT 0,
    started_at REAL,
    ended_at REAL,
    duration REAL,
    warnings TEXT NOT NULL DEFAULT '{}',
    configuration TEXT NOT NULL DEFAULT '',
    traits TEXT NOT NULL DEFAULT '{}',
    pinned INTEGER NOT NULL DEFAULT 0,
    has_files INTEGER NOT NULL DEFAULT 1
  );
  CREATE INDEX runs_by_name ON runs (name);
  CREATE INDEX runs_by_group ON runs (grp) WHERE grp != '';
  CREATE INDEX runs_by_submission ON runs (submission) WHERE submission != '';

  CREATE TABLE specs (run INTEGER PRIMARY KEY, snapshot TEXT NOT NULL, body TEXT NOT NULL);

  -- Unfinished runs only: all that a restart has to read.
  CREATE TABLE queue (
    run INTEGER PRIMARY KEY,
    private_id TEXT NOT NULL,
    checkpoints_from TEXT NOT NULL,
    body TEXT NOT NULL DEFAULT '{}'
  );

  CREATE TABLE attempts (run INTEGER, number INTEGER, body TEXT NOT NULL, PRIMARY KEY (run, number));

  -- Sections of fingerprints, by content hash.
  CREATE TABLE sections (hash TEXT PRIMARY KEY, body TEXT NOT NULL);

  -- One metric from one source in one attempt. SQLite keeps a NaN in `last` as NULL.
  CREATE TABLE series (
    run INTEGER, name TEXT, attempt INTEGER, rank INTEGER, source TEXT,
    precedence INTEGER NOT NULL,
    count INTEGER NOT NULL,
    last REAL, min REAL, max REAL,
    PRIMARY KEY (run, name, attempt, rank, source)
  ) WITHOUT ROWID;
  CREATE INDEX series_by_name ON series (name);

  CREATE TABLE chunks (
    run INTEGER, name TEXT, attempt INTEGER, rank INTEGER, source TEXT, first_sequence INTEGER,
    points BLOB NOT NULL,
    PRIMARY KEY (run, name, attempt, rank, source, first_sequence)
  );

  CREATE TABLE flags (name TEXT PRIMARY KEY) WITHOUT ROWID;
)sql",
                                R"sql(
  ALTER TABLE runs ADD COLUMN cost REAL;

  CREATE TABLE sweeps (
    id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    grp TEXT NOT NULL,
    submission TEXT NOT NULL,
    snapshot TEXT NOT NULL,
    is_finished INTEGER NOT NULL DEFAULT 0,
    private_id TEXT NOT NULL DEFAULT '',
    standing TEXT NOT NULL DEFAULT '{}',
    progress TEXT NOT NULL DEFAULT '{}'
  );
  CREATE TABLE sweep_specs (sweep TEXT PRIMARY KEY, body TEXT NOT NULL);
  CREATE TABLE trials (sweep TEXT, number INTEGER, body TEXT NOT NULL, PRIMARY KEY (sweep, number));
)sql"};

}  // namespace

int64_t stored_format(Database& database) {
  Query query = database.query("PRAGMA user_version");
  query.next();
  return query.integer(0);
}

void migrate(Database& database) {
  const int64_t format = stored_format(database);
  if (format > std::ssize(migrations)) {
    throw failure("the database has format {}, and this jobctl reads up to {}; upgrade jobctl",
                  format, migrations.size());
  }
  // It writes even if it changes nothing, and a daemon must be able to start on a full disk.
  if (format == 0) {
    database.run_script("PRAGMA auto_vacuum = INCREMENTAL");
  }
  database.run_script(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
      "PRAGMA journal_size_limit = 16777216");
  for (auto next = static_cast<size_t>(format); next < migrations.size(); ++next) {
    Transaction transaction(database);
    database.run_script(fmt::format("{}; PRAGMA user_version = {}", migrations[next], next + 1));
    transaction.commit();
  }
}

void give_back_free_pages(Database& database) {
  database.run_script("PRAGMA incremental_vacuum");
}

}  // namespace jobctl::store
