#include "scheduler/sweeps/summary.hpp"

#include <algorithm>

#include "common/base/json_values.hpp"
#include "config/job_keys.hpp"
#include "scheduler/control/trials.hpp"
#include "scheduler/store/rank_records.hpp"

namespace jobctl::sweeps {
namespace {

constexpr size_t most_leaders = 5;

Json trial_view(const control::Trial& trial, const std::optional<config::Objective>& metric) {
  const auto& score = metric && metric->by_best ? trial.scores.best : trial.scores.last;
  return {{"number", trial.number},
          {"run", text_or_null(trial.run)},
          {"state", trial.state},
          {"reason", text_or_null(trial.reason)},
          {"params", trial.point},
          {"value", score && metric ? Json(metric->maximize ? -*score : *score) : Json()},
          {"tries", trial.tries},
          {"confirms", trial.confirms == 0 ? Json() : Json(trial.confirms)}};
}

Json view_of(const store::SweepRow& sweep, const store::SweepSpec& spec) {
  const config::SweepRules& rules = spec.rules;
  const control::Standing& standing = sweep.standing;
  const control::Progress& progress = sweep.progress;
  const auto& metric = rules.metric;
  return {
      {"id", sweep.id},
      {"name", sweep.name},
      {"group", sweep.group},
      {"state", standing.state},
      {"reason", standing.is_cancelling ? Json("being cancelled") : text_or_null(standing.reason)},
      {"needs_attention", standing.has_fault},
      {"method", rules.method},
      {"seed", rules.seed},
      {"metric", metric ? Json(metric->name) : Json()},
      {"goal", metric ? Json(metric->maximize ? "max" : "min") : Json()},
      {"providers", spec.demand.providers},
      {"planned", progress.planned},
      {"made", progress.made},
      {"confirmations", progress.confirmations},
      {"states", progress.states},
      {"best", progress.best ? trial_view(*progress.best, metric) : Json()},
      {"budget", rules.budget},
      {"cost", spec.has_prices ? Json(std::max(0.0, progress.spent.cost)) : Json()},
      {"time", progress.spent.time},
      {"started_at", standing.started_at},
      {"ended_at", standing.ended_at}};
}

// With confirmations, those alone: the search's own runs were picked for their luck.
std::map<std::string, const control::Trial*> runs_that_count(const control::Trials& trials,
                                                             bool& is_confirmed) {
  is_confirmed = std::ranges::any_of(trials.all(), [&](const control::Trial& trial) {
    return trial.confirms != 0 && trials.score_of(trial);
  });
  std::map<std::string, const control::Trial*> runs;
  for (const control::Trial& trial : trials.all()) {
    if ((trial.confirms != 0) == is_confirmed) {
      runs.emplace(trial.run, &trial);
    }
  }
  return runs;
}

// A ranking leaves paths out of the params, but here they may be what was searched.
void add_paths(const config::Point& point, StringMap& params) {
  std::set<std::string> shown{"seed"};
  for (const auto& [name, value] : params) {
    shown.insert(config::normal_param_name(name));
  }
  for (const auto& [name, value] : point.items()) {
    if (value.is_string() && !shown.contains(config::normal_param_name(name))) {
      params.emplace(name, value.get<std::string>());
    }
  }
}

void add_ranking(store::Database& database, const store::SweepRow& sweep,
                 const config::SweepRules& rules, const control::Trials& trials, Json& view) {
  const config::Objective& metric = *rules.metric;
  bool is_confirmed = false;
  const auto counted = runs_that_count(trials, is_confirmed);
  auto records = store::rank_records(database, metric.name, store::RunScope::of_group(sweep.group));
  std::erase_if(records, [&](const auto& run) { return !counted.contains(run.id); });
  for (analysis::RunRecord& record : records) {
    add_paths(counted.at(record.id)->point, record.params);
  }
  const analysis::Ranking ranking = analysis::rank_runs(
      records, {.metric = metric.name,
                .goal = metric.maximize ? analysis::Goal::max : analysis::Goal::min,
                .reduce = metric.by_best ? analysis::Reduce::best : analysis::Reduce::last,
                .limit = is_confirmed ? std::nullopt : std::optional(most_leaders)});
  view["leaders"] = ranking.rows;
  if (!ranking.rows.empty()) {
    const store::RunRow best = store::find_run(database, ranking.rows.front().runs.front());
    view["winner"] = ranking.rows.front();
    view["winner"].update({{"confirmed", is_confirmed},
                           {"command", best.command},
                           {"rerun", "jobctl rerun " + best.id}});
  }
}

}  // namespace

Json brief_view(store::Database& database, const store::SweepRow& sweep) {
  return view_of(sweep, store::load_sweep_spec(database, sweep.id));
}

Json full_view(daemon::Services& services, const std::string& reference) {
  Json view;
  config::Space space;
  std::vector<search::Observation> observations;
  services.store.read([&](store::Database& database) {
    const store::SweepRow sweep = store::find_sweep(database, reference);
    const store::SweepSpec spec = store::load_sweep_spec(database, sweep.id);
    view = view_of(sweep, spec);
    view.update({{"winner", nullptr}, {"leaders", Json::array()}, {"trials", Json::array()}});
    control::Trials trials(spec.rules);
    for (const control::Trial& trial : store::load_trials(database, sweep.id)) {
      trials.put(trial);
      const auto run = store::run_with_id(database, trial.run);
      view["trials"]
          .emplace_back(trial_view(trial, spec.rules.metric))
          .update({{"provider", run ? text_or_null(run->provider) : Json()},
                   {"ended_at", run ? Json(run->ended_at) : Json()}});
    }
    if (spec.rules.metric) {
      add_ranking(database, sweep, spec.rules, trials, view);
      space = spec.rules.space;
      observations = trials.observations();
    }
  });
  Json& importances = view["importances"] = Json::array();
  for (const search::Importance& importance : search::importances(space, observations)) {
    importances.push_back({{"name", importance.name}, {"share", importance.share}});
  }
  return view;
}

}  // namespace jobctl::sweeps
