#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "scheduler/analysis/rank.hpp"
#include "scheduler/store/run_scope.hpp"
#include "scheduler/store/runs.hpp"

namespace jobctl::store {

struct StoredPoint {
  int64_t sequence = 0;  // among all points of its source
  Timestamp time;
  std::optional<int64_t> step;
  double value = 0;
};

// The next points of one metric from one source. They are never merged by step.
class Chunk {
 public:
  void add(const StoredPoint& point);

  // Where several sources report a name in one attempt, the highest precedence is shown.
  void append_to(Database& database, RunKey run, int attempt, int rank, std::string_view name,
                 std::string_view source, int precedence) const;

 private:
  std::string packed_;
  int64_t first_sequence_ = 0;
  analysis::MetricSummary summary_;
};

using Summaries = std::map<std::string, analysis::MetricSummary>;
// `last` is the latest attempt's; `min` and `max` cover all attempts.
Summaries metric_summaries(Database& database, RunKey run);
// The same for one metric of those runs that have it.
std::map<RunKey, analysis::MetricSummary> summaries_of_metric(Database& database,
                                                              const std::string& name,
                                                              const RunScope& scope);
bool is_reported(Database& database, const std::string& metric);

struct AttemptPoints {
  int attempt = 0;
  bool starts_attempt = true;
  std::vector<StoredPoint> points;

  // An attempt that goes back to a checkpoint replaces the points from this step on.
  std::optional<int64_t> resumed_step() const {
    return starts_attempt && !points.empty() ? points.front().step : std::nullopt;
  }
};
int64_t count_points(Database& database, RunKey run, const std::string& name);
std::vector<AttemptPoints> load_points(Database& database, RunKey run, const std::string& name);
// The same points in pieces that are not empty, for a reader that need not hold them all.
void visit_points(Database& database, RunKey run, const std::string& name,
                  const std::function<void(const AttemptPoints&)>& use);
std::map<std::string, size_t> point_counts(Database& database, RunKey run);

Strings metric_names(Database& database, const std::optional<std::string>& group);

}  // namespace jobctl::store
