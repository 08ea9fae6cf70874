#include "scheduler/store/rank_records.hpp"

#include <cmath>

#include "scheduler/store/columns.hpp"
#include "scheduler/store/series.hpp"

namespace jobctl::store {
namespace {

// Runs mostly share these columns with their neighbours, and parsing is the cost of ranking.
template <typename T>
class RepeatedColumn {
 public:
  const T& read(const Query& query, int column) {
    if (query.view(column) != text_) {
      text_ = query.view(column);
      value_ = json_column<T>(query, column);
    }
    return value_;
  }

 private:
  std::string text_;
  T value_;
};

std::map<RunKey, int64_t> evaluated_counts(Database& database, const RunScope& scope) {
  std::map<RunKey, int64_t> counts;
  for (const char* name : {"eval_count", "eval_samples"}) {
    for (const auto& [run, summary] : summaries_of_metric(database, name, scope)) {
      if (std::isfinite(summary.last)) {
        counts.emplace(run, std::llround(summary.last));
      }
    }
  }
  return counts;
}

template <typename Value>
std::optional<Value> value_for(const std::map<RunKey, Value>& values, RunKey run) {
  const auto found = values.find(run);
  return found == values.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

std::vector<analysis::RunRecord> rank_records(Database& database, const std::string& metric,
                                              const RunScope& scope) {
  const auto summaries = summaries_of_metric(database, metric, scope);
  const auto counts = evaluated_counts(database, scope);
  const bool by_own_figure = is_own_figure(metric) && !is_reported(database, metric);
  RepeatedColumn<StringMap> params;
  RepeatedColumn<Traits> shared_traits;
  RepeatedColumn<StringMap> warnings;
  std::vector<analysis::RunRecord> records;
  for (Query query = database.query(
           "SELECT ord, id, name, state, reason, configuration, configuration_params, seed, "
           "provider, traits, warnings, duration, cost FROM runs WHERE " +
               scope.condition + " ORDER BY ord",
           scope.argument);
       query.next();) {
    const Traits& traits = shared_traits.read(query, 9);
    const auto figure = by_own_figure ? query.maybe_real(metric == "cost" ? 12 : 11) : std::nullopt;
    records.push_back({.id = query.text(1),
                       .name = query.text(2),
                       .state = query.text(3),
                       .reason = query.text(4),
                       .configuration = query.text(5),
                       .params = params.read(query, 6),
                       .seed = query.maybe_integer(7),
                       .provider = query.text(8),
                       .gpu_model = traits.gpu_model,
                       .metric = figure ? analysis::MetricSummary{*figure, figure, figure}
                                        : value_for(summaries, query.integer(0)),
                       .code_hash = traits.code_hash,
                       .data_hash = traits.data_hash,
                       .evaluated_count = value_for(counts, query.integer(0)),
                       .frameworks = traits.frameworks,
                       .gpu_unused = warnings.read(query, 10).contains("gpu-unused")});
  }
  return records;
}

}  // namespace jobctl::store
