#include "scheduler/store/run_values.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <set>
#include <unordered_map>

#include <fmt/core.h>

#include "common/base/json.hpp"
#include "common/base/text.hpp"

namespace jobctl::store {
namespace {

constexpr int64_t runs_per_block = 512;
// Each takes about 2 MB at 100,000 runs.
constexpr size_t most_kept_columns = 8;

// Rows of (run, value) for the runs from `first` to `last`. Of a run's rows, the last one counts.
Query rows_of_values(Database& database, RunValues::Kind kind, const std::string& name,
                     int64_t first, int64_t last) {
  const auto of_runs = [&](std::string_view value, const auto&... more) {
    return database.query(
        fmt::format("SELECT ord, {} FROM runs WHERE ord BETWEEN ?1 AND ?2", value), first, last,
        more...);
  };
  if (kind == RunValues::Kind::metric) {
    // The source that is shown comes last, as in metric_summaries.
    return database.query(
        "SELECT run, last FROM series INDEXED BY series_by_name WHERE name = ?3 AND run BETWEEN ?1 "
        "AND ?2 ORDER BY run, attempt, precedence, count, source",
        first, last, name);
  }
  if (kind == RunValues::Kind::param_names) {
    return of_runs("(SELECT json_group_array(key) FROM json_each(params))");
  }
  const std::string quoted = dump_json(name);
  if (contains(quoted, "\\")) {  // a path cannot spell it, and this way is slower
    return of_runs("(SELECT value FROM json_each(params) WHERE key = ?3)", name);
  }
  return of_runs("json_extract(params, ?3)", "$." + quoted);
}

// Keys are never used twice, so no run can join a range once there is a later one.
bool have_all_finished(Database& database, int64_t first, int64_t last) {
  Query query = database.query(
      "SELECT EXISTS (SELECT 1 FROM runs WHERE ord > ?2) AND "
      "NOT EXISTS (SELECT 1 FROM queue WHERE run BETWEEN ?1 AND ?2)",
      first, last);
  query.next();
  return query.integer(0) != 0;
}

}  // namespace

struct RunValues::Block {
  struct Cell {
    double number = std::numeric_limits<double>::quiet_NaN();
    const std::string* text = nullptr;
  };

  std::array<Cell, runs_per_block> cells;
  std::set<std::string, std::less<>> texts;

  Cell cell_of(std::string_view text) {
    if (const auto number = parse_double(text); number && !std::isnan(*number)) {
      return {.number = *number};
    }
    const auto known = texts.find(text);
    return {.text = &*(known == texts.end() ? texts.emplace(text).first : known)};
  }

  SqlValue at(int64_t run) const {
    const Cell& cell = cells.at(static_cast<size_t>(run % runs_per_block));
    if (cell.text) {
      return std::string_view(*cell.text);
    }
    return std::isnan(cell.number) ? SqlValue() : SqlValue(cell.number);
  }
};

Lookup RunValues::column(Database& database, Kind kind, const std::string& name) {
  return
      [this, &database, kind, name, kept = kept_column(kind, name),
       in_use = std::unordered_map<int64_t, std::shared_ptr<const Block>>()](int64_t run) mutable {
        auto& block = in_use[run / runs_per_block];
        if (!block) {
          block = block_of(*kept, run / runs_per_block, database, kind, name);
        }
        return block->at(run);
      };
}

std::shared_ptr<RunValues::Column> RunValues::kept_column(Kind kind, const std::string& name) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Column>& wanted = columns_[{kind, name}];
  if (!wanted) {
    wanted = std::make_shared<Column>();
  }
  wanted->last_use = ++uses_;
  if (columns_.size() > most_kept_columns) {
    columns_.erase(std::ranges::min_element(
        columns_, {}, [](const auto& entry) { return entry.second->last_use; }));
  }
  return wanted;
}

std::shared_ptr<const RunValues::Block> RunValues::block_of(Column& column, int64_t index,
                                                            Database& database, Kind kind,
                                                            const std::string& name) {
  std::unique_lock lock(mutex_);
  if (const auto kept = column.blocks.find(index); kept != column.blocks.end()) {
    return kept->second;
  }
  lock.unlock();
  const int64_t first = index * runs_per_block;
  const int64_t last = first + runs_per_block - 1;
  auto block = std::make_shared<Block>();
  for (Query rows = rows_of_values(database, kind, name, first, last); rows.next();) {
    Block::Cell& cell = block->cells.at(static_cast<size_t>(rows.integer(0) - first));
    if (rows.is_null(1)) {
      cell = {};
    } else {
      cell = kind == Kind::metric ? Block::Cell{rows.real(1)} : block->cell_of(rows.view(1));
    }
  }
  if (have_all_finished(database, first, last)) {
    lock.lock();
    column.blocks[index] = block;
  }
  return block;
}

}  // namespace jobctl::store
