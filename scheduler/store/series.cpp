#include "scheduler/store/series.hpp"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "scheduler/store/columns.hpp"

namespace jobctl::store {
namespace {

// A chunk's blob is an array of these.
struct PackedPoint {
  int64_t sequence;
  double time;
  int64_t step;
  double value;
};
static_assert(sizeof(PackedPoint) == 32 && std::endian::native == std::endian::little);

constexpr int64_t no_step = std::numeric_limits<int64_t>::min();

// Of each attempt's sources for a name, the one that is shown.
constexpr std::string_view is_shown =
    "NOT EXISTS (SELECT 1 FROM series AS other WHERE other.run = series.run AND other.name = "
    "series.name AND other.attempt = series.attempt AND (other.precedence, other.count, "
    "other.source) > (series.precedence, series.count, series.source))";

void widen(analysis::MetricSummary& summary, std::optional<double> low,
           std::optional<double> high) {
  if (low && high) {
    summary.min = std::min(summary.min.value_or(*low), *low);
    summary.max = std::max(summary.max.value_or(*high), *high);
  }
}

// For rows of (key, last, min, max), in the order of attempts.
void add_summary_row(analysis::MetricSummary& summary, const Query& query) {
  summary.last = query.maybe_real(1).value_or(std::numeric_limits<double>::quiet_NaN());
  widen(summary, query.maybe_real(2), query.maybe_real(3));
}

void unpack_points(std::string_view blob, std::vector<StoredPoint>& points) {
  for (; blob.size() >= sizeof(PackedPoint); blob.remove_prefix(sizeof(PackedPoint))) {
    PackedPoint packed{};
    std::memcpy(&packed, blob.data(), sizeof(packed));
    points.push_back({packed.sequence, Timestamp(Seconds(packed.time)),
                      packed.step == no_step ? std::nullopt : std::optional(packed.step),
                      packed.value});
  }
}

}  // namespace

void Chunk::add(const StoredPoint& point) {
  if (packed_.empty()) {
    first_sequence_ = point.sequence;
  }
  const PackedPoint packed{point.sequence, point.time.time_since_epoch().count(),
                           point.step.value_or(no_step), point.value};
  packed_.append(reinterpret_cast<const char*>(&packed), sizeof(packed));
  summary_.last = point.value;
  if (std::isfinite(point.value)) {
    widen(summary_, point.value, point.value);
  }
}

void Chunk::append_to(Database& database, RunKey run, int attempt, int rank, std::string_view name,
                      std::string_view source, int precedence) const {
  database.run("INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?, ?)", run, name, attempt, rank, source,
               first_sequence_, Blob{packed_});
  database.run(
      "INSERT INTO series VALUES (?1, ?2, ?3, ?10, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT DO UPDATE "
      "SET "
      "count = count + ?6, last = ?7, min = coalesce(min(min, ?8), min, ?8), "
      "max = coalesce(max(max, ?9), max, ?9)",
      run, name, attempt, source, precedence, packed_.size() / sizeof(PackedPoint), summary_.last,
      summary_.min, summary_.max, rank);
}

Summaries metric_summaries(Database& database, RunKey run) {
  static const std::string sql = fmt::format(
      "SELECT name, last, min, max FROM series WHERE run = ? AND {} ORDER BY name, attempt",
      is_shown);
  Summaries summaries;
  for (Query query = database.query(sql, run); query.next();) {
    add_summary_row(summaries[query.text(0)], query);
  }
  return summaries;
}

std::map<RunKey, analysis::MetricSummary> summaries_of_metric(Database& database,
                                                              const std::string& name,
                                                              const RunScope& scope) {
  std::map<RunKey, analysis::MetricSummary> summaries;
  if (!is_reported(database, name)) {
    return summaries;
  }
  const std::string sql = fmt::format(
      "SELECT run, last, min, max FROM series WHERE run IN (SELECT ord FROM runs WHERE {}) AND "
      "name = ?2 AND {} ORDER BY run, attempt",
      scope.condition, is_shown);
  for (Query query = database.query(sql, scope.argument, name); query.next();) {
    add_summary_row(summaries[query.integer(0)], query);
  }
  return summaries;
}

bool is_reported(Database& database, const std::string& metric) {
  return database.query("SELECT 1 FROM series WHERE name = ?", metric).next();
}

int64_t count_points(Database& database, RunKey run, const std::string& name) {
  static const std::string sql =
      fmt::format("SELECT total(count) FROM series WHERE run = ? AND name = ? AND {}", is_shown);
  Query query = database.query(sql, run, name);
  query.next();
  return query.integer(0);
}

std::map<std::string, size_t> point_counts(Database& database, RunKey run) {
  static const std::string sql = fmt::format(
      "SELECT name, total(count) FROM series WHERE run = ? AND {} GROUP BY name", is_shown);
  std::map<std::string, size_t> counts;
  for (Query query = database.query(sql, run); query.next();) {
    counts[query.text(0)] = static_cast<size_t>(query.integer(1));
  }
  return counts;
}

void visit_points(Database& database, RunKey run, const std::string& name,
                  const std::function<void(const AttemptPoints&)>& use) {
  static const std::string sql = fmt::format(
      "SELECT attempt, rank, source FROM series WHERE run = ? AND name = ? AND {} ORDER BY attempt",
      is_shown);
  AttemptPoints piece;
  // Two queries, since a join would have SQLite copy every chunk in order to sort them.
  for (Query series = database.query(sql, run, name); series.next();) {
    piece.attempt = static_cast<int>(series.integer(0));
    piece.starts_attempt = true;
    for (Query chunks = database.query(
             "SELECT points FROM chunks WHERE run = ? AND name = ? AND attempt = ? AND rank = ? "
             "AND source = ? ORDER BY first_sequence",
             run, name, piece.attempt, series.integer(1), series.view(2));
         chunks.next();) {
      piece.points.clear();
      unpack_points(chunks.view(0), piece.points);
      if (!piece.points.empty()) {
        use(piece);
        piece.starts_attempt = false;
      }
    }
  }
}

std::vector<AttemptPoints> load_points(Database& database, RunKey run, const std::string& name) {
  const auto count = static_cast<size_t>(count_points(database, run, name));
  std::vector<AttemptPoints> attempts;
  visit_points(database, run, name, [&](const AttemptPoints& piece) {
    if (piece.starts_attempt) {
      attempts.push_back({.attempt = piece.attempt});
      attempts.back().points.reserve(attempts.size() == 1 ? count : 0);
    }
    std::vector<StoredPoint>& points = attempts.back().points;
    points.insert(points.end(), piece.points.begin(), piece.points.end());
  });
  return attempts;
}

Strings metric_names(Database& database, const std::optional<std::string>& group) {
  if (!group) {
    // It leaps from name to name in the index, where DISTINCT would read every entry.
    return text_column(
        database.query("WITH RECURSIVE names (next) AS (SELECT min(name) FROM series UNION ALL "
                       "SELECT (SELECT min(name) FROM series WHERE name > next) FROM names WHERE "
                       "next IS NOT NULL) "
                       "SELECT next FROM names WHERE next IS NOT NULL"));
  }
  return text_column(
      database.query("SELECT DISTINCT series.name FROM series JOIN runs ON ord = run WHERE " +
                         group_condition(group) + " ORDER BY 1",
                     group));
}

}  // namespace jobctl::store
