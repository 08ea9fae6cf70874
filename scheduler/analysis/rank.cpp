#include "scheduler/analysis/rank.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "scheduler/analysis/place_comparison.hpp"
#include "scheduler/analysis/rank_warnings.hpp"
#include "scheduler/analysis/run_groups.hpp"

namespace jobctl::analysis {
namespace {

StringMap shared_params(const RunGroup& group) {
  StringMap params = group.first().params;
  for (const ScoredRun& run : std::span(group.runs).subspan(1)) {
    const StringMap& theirs = run.record->params;
    std::erase_if(params, [&](const auto& param) {
      const auto found = theirs.find(param.first);
      return found == theirs.end() || found->second != param.second;
    });
  }
  return params;
}

RankRow row_of(const RunGroup& group, const RunGroup& best, const Verdict& verdict) {
  RankRow row{.name = group.first().name,
              .by = group.by.empty() ? std::nullopt : std::optional(group.by),
              .params = shared_params(group),
              .n = group.runs.size(),
              .mean = group.sample.mean(),
              .std = group.sample.deviation(),
              .ci95 = mean_interval_95(group.sample),
              .p_value = verdict.p_value,
              .tied_with_best = verdict.tied,
              .warnings = warnings_for(group, best)};
  for (const auto& [run, value] : group.runs) {
    row.runs.push_back(run->id);
    row.values.push_back(value);
  }
  return row;
}

std::vector<RankRow> rows_of(const GroupedRuns& grouped, std::span<const Sample> further_rows) {
  std::vector<Sample> samples;
  samples.reserve(grouped.groups.size());
  for (const RunGroup& group : grouped.groups) {
    samples.push_back(group.sample);
  }
  // A single run is not tested, and so changes no verdict.
  std::ranges::copy_if(further_rows, std::back_inserter(samples),
                       [](const Sample& sample) { return sample.size() > 1; });
  const auto verdicts = compare_with_first(samples, grouped.shown);
  std::vector<RankRow> rows;
  rows.reserve(grouped.shown);
  for (size_t i = 0; i < grouped.shown; ++i) {
    rows.push_back(row_of(grouped.groups[i], grouped.groups.front(), verdicts[i]));
    rows.back().rank = i + 1;
  }
  warn_of_lookalikes(grouped.groups, rows);
  return rows;
}

void note_single_runs(Ranking& ranking) {
  if (ranking.total_rows < 2 || std::ranges::count(ranking.rows, 1, &RankRow::n) == 0) {
    return;
  }
  ranking.notes.push_back(fmt::format(
      "{}. Submit the candidates with --seeds 5, and pass {{seed}} to the script.",
      ranking.rows.front().n == 1
          ? "The best row is a single run, so it cannot be known whether its lead is luck"
          : "For a row of a single run it cannot be known whether it is really behind the best"));
}

}  // namespace

StringMap framework_majors(const StringMap& packages) {
  StringMap majors;
  for (const std::string_view name :
       {"catboost", "flax", "jax", "keras", "lightgbm", "lightning", "pytorch-lightning",
        "scikit-learn", "tensorflow", "tensorflow-cpu", "torch", "transformers", "xgboost"}) {
    if (const auto found = packages.find(name); found != packages.end()) {
      majors.emplace(name, split(found->second, '.').front());
    }
  }
  return majors;
}

std::optional<double> ranked_value(const MetricSummary& metric, Reduce reduce, Goal goal) {
  const auto& best = goal == Goal::max ? metric.max : metric.min;
  const double value = reduce == Reduce::best ? best.value_or(metric.last) : metric.last;
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

Ranking rank_runs(std::span<const RunRecord> runs, const RankQuery& query,
                  std::span<const Sample> further_rows) {
  const Goal goal = query.goal ? *query.goal : infer_goal(query.metric);
  GroupedRuns grouped = group_runs(runs, query, goal);
  Ranking ranking{.metric = query.metric,
                  .goal = goal,
                  .reduce = query.reduce,
                  .rows = rows_of(grouped, further_rows),
                  .total_rows = grouped.groups.size() + further_rows.size(),
                  .unranked = std::move(grouped.unranked)};
  if (is_by_place(query) && grouped.shown > 0) {
    compare_places(grouped, ranking);
  }
  note_single_runs(ranking);
  return ranking;
}

}  // namespace jobctl::analysis
