#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/base/environment.hpp"
#include "common/base/json_fwd.hpp"
#include "common/base/text.hpp"
#include "scheduler/analysis/goal.hpp"
#include "scheduler/analysis/statistics.hpp"

namespace jobctl::analysis {

struct MetricSummary {
  double last = 0;            // may be NaN or infinite
  std::optional<double> min;  // of the finite values; empty if there were none
  std::optional<double> max;
};

// What ranking needs of one run. An empty hash is unknown, and never the cause of a warning.
struct RunRecord {
  std::string id;
  std::string name;
  std::string state;          // as users see it; only "succeeded" ranks
  std::string reason;         // why it did not succeed
  std::string configuration;  // equal for repeats; a run without one stands alone
  StringMap params;
  std::optional<int64_t> seed;
  std::string provider;
  std::string gpu_model;                // empty without a GPU
  std::optional<MetricSummary> metric;  // of the query's metric

  std::string code_hash;
  std::string data_hash;
  std::optional<int64_t> evaluated_count;
  StringMap frameworks;  // name -> major version; see framework_majors
  bool gpu_unused = false;
};

// Picks the ML frameworks from installed packages: {"torch": "2.5.1"} gives {"torch": "2"}.
StringMap framework_majors(const StringMap& packages);

enum class Reduce { last, best };
JOBCTL_JSON_CONVERTIBLE(Reduce);

struct RankQuery {
  std::string metric;
  std::optional<Goal> goal;  // default: infer_goal(metric)
  Reduce reduce = Reduce::last;
  // "provider" or "gpu" splits each configuration's row by that. "seed" or a param's name gives
  // one row for each of its values, whatever else differs.
  std::optional<std::string> by;
  std::optional<size_t> limit;  // of rows; it changes no figure in them
};
JOBCTL_JSON_CONVERTIBLE(RankQuery);

// A row against the best row of its own configuration, which ran on another provider or GPU.
struct Contrast {
  std::string by;         // that row's
  double difference = 0;  // this row's mean minus that row's
  std::optional<double> p_value;
  std::optional<bool> tied;
};
JOBCTL_JSON_CONVERTIBLE(Contrast);

// What a single run cannot give is empty.
struct RankRow {
  size_t rank = 0;                // from 1
  std::string name;               // of its best run
  std::optional<std::string> by;  // its value of the query's `by`; if none, "CPU" or "none"
  Strings runs;                   // ids, best first
  std::vector<double> values;     // of those runs
  StringMap params;               // those that all its runs share
  size_t n = 0;
  double mean = 0;
  std::optional<double> std;
  std::optional<std::array<double, 2>> ci95;
  std::optional<double> p_value;       // Welch's test against the best row, uncorrected
  std::optional<bool> tied_with_best;  // at 5%, after Holm's correction
  std::optional<Contrast> versus;      // only by provider or gpu
  Strings warnings;
};
JOBCTL_JSON_CONVERTIBLE(RankRow);

struct UnrankedRun {
  std::string run;
  std::string reason;
};
JOBCTL_JSON_CONVERTIBLE(UnrankedRun);

struct Ranking {
  std::string metric;
  Goal goal = Goal::max;
  Reduce reduce = Reduce::last;
  std::vector<RankRow> rows;  // best first; equal means keep the order of their first runs
  size_t total_rows = 0;      // before the limit
  std::vector<UnrankedRun> unranked;
  Strings notes;  // sentences about the whole table
};
JOBCTL_JSON_CONVERTIBLE(Ranking);

// Throws bad_input if the goal cannot be inferred, or `by` names a param that no run has.
// `further_rows` are those that a shortlist has left out.
Ranking rank_runs(std::span<const RunRecord> runs, const RankQuery& query,
                  std::span<const Sample> further_rows = {});

// What a run that succeeded is ranked by. Empty if that is not finite.
std::optional<double> ranked_value(const MetricSummary& metric, Reduce reduce, Goal goal);

}  // namespace jobctl::analysis
