#include "scheduler/analysis/run_groups.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <set>
#include <utility>

#include "common/base/error.hpp"

namespace jobctl::analysis {
namespace {

using GroupKey = std::pair<std::string_view, std::string>;

// Finds groups by open addressing: the nodes of a standard map took most of a ranking's time.
class GroupTable {
 public:
  explicit GroupTable(size_t most_groups) : slots_(std::bit_ceil(2 * most_groups + 1), vacant) {
    groups_.reserve(most_groups);
  }

  RunGroup& operator[](GroupKey key) {
    auto& [configuration, by] = key;
    const std::hash<std::string_view> hash;
    for (size_t probe = hash(configuration) * 31 + hash(by);; ++probe) {
      size_t& index = slots_[probe & (slots_.size() - 1)];
      if (index == vacant) {
        index = groups_.size();
        return groups_.emplace_back(RunGroup{configuration, std::move(by)});
      }
      if (groups_[index].configuration == configuration && groups_[index].by == by) {
        return groups_[index];
      }
    }
  }

  std::vector<RunGroup> take_groups() { return std::move(groups_); }

 private:
  static constexpr size_t vacant = std::numeric_limits<size_t>::max();

  std::vector<size_t> slots_;
  std::vector<RunGroup> groups_;
};

std::string value_by(const RunRecord& run, const std::string& by) {
  std::string value;
  if (by == "provider") {
    value = run.provider;
  } else if (by == "gpu") {
    value = run.gpu_model.empty() ? "CPU" : run.gpu_model;
  } else if (by == "seed" && run.seed) {
    value = std::to_string(*run.seed);
  } else {
    value = value_of(run.params, by);
  }
  return value.empty() ? "none" : value;
}

GroupKey key_of(const RunRecord& run, const RankQuery& query) {
  const std::string_view configuration = run.configuration.empty() ? run.id : run.configuration;
  if (!query.by) {
    return {configuration, ""};
  }
  return {is_by_place(query) ? configuration : std::string_view(), value_by(run, *query.by)};
}

void check_by_is_known(std::span<const RunRecord> runs, const std::string& by) {
  std::set<std::string_view> known{"provider", "gpu", "seed"};
  for (const RunRecord& run : runs) {
    for (const auto& [name, value] : run.params) {
      known.insert(name);
    }
    if (known.contains(by)) {
      return;
    }
  }
  if (!runs.empty()) {
    throw bad_input("--by takes provider, gpu, seed or a param, and no run has a param '{}'{}", by,
                    did_you_mean(by, {known.begin(), known.end()}));
  }
}

std::optional<double> score_of(const RunRecord& run, Reduce reduce, Goal goal) {
  return run.state == "succeeded" && run.metric ? ranked_value(*run.metric, reduce, goal)
                                                : std::nullopt;
}

std::string why_unranked(const RunRecord& run, const std::string& metric) {
  if (run.state == "queued" || run.state == "starting" || run.state == "running") {
    return fmt::format("not finished yet ({})", run.state);
  }
  if (run.state != "succeeded") {
    return run.reason.empty() || run.reason == run.state ? run.state
                                                         : run.state + ": " + run.reason;
  }
  if (!run.metric) {
    return metric == "cost" ? "its cost is unknown" : fmt::format("no metric '{}'", metric);
  }
  return fmt::format("{} is {}{}", metric, std::isnan(run.metric->last) ? "NaN" : "infinite",
                     run.metric->min ? " at the end; --reduce best takes its best value" : "");
}

bool is_casualty(const RunRecord& unranked) {
  return unranked.state == "failed" || (unranked.state == "succeeded" && unranked.metric);
}

void move_best_to_front(std::vector<RunGroup>& groups, size_t count, Goal goal) {
  const double sign = goal == Goal::max ? -1 : 1;
  const auto order = [&](const RunGroup& group) {
    return std::pair(sign * group.sample.mean(), group.runs.front().record);
  };
  const auto best = std::span(groups).first(count);
  std::ranges::nth_element(groups, groups.begin() + std::ssize(best), {}, order);
  std::ranges::sort(best, {}, order);
  for (RunGroup& group : best) {
    std::ranges::sort(group.runs, {}, [&](const ScoredRun& run) {
      return std::pair(sign * run.value, run.record);
    });
  }
}

}  // namespace

bool is_by_place(const RankQuery& query) {
  return query.by && (*query.by == "provider" || *query.by == "gpu");
}

GroupedRuns group_runs(std::span<const RunRecord> runs, const RankQuery& query, Goal goal) {
  if (query.by) {
    check_by_is_known(runs, *query.by);
  }
  GroupedRuns grouped;
  GroupTable table(runs.size());
  for (const RunRecord& run : runs) {
    if (const auto value = score_of(run, query.reduce, goal)) {
      RunGroup& group = table[key_of(run, query)];
      group.runs.push_back({&run, *value});
      group.sample.add(*value);
      continue;
    }
    grouped.unranked.push_back({run.id, why_unranked(run, query.metric)});
    if (is_casualty(run)) {
      ++table[key_of(run, query)].casualties;
    }
  }
  grouped.groups = table.take_groups();
  std::erase_if(grouped.groups, [](const RunGroup& group) { return group.runs.empty(); });
  grouped.shown = std::min(grouped.groups.size(), query.limit.value_or(grouped.groups.size()));
  move_best_to_front(grouped.groups, grouped.shown, goal);
  return grouped;
}

}  // namespace jobctl::analysis
