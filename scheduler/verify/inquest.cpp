#include "scheduler/verify/inquest.hpp"

#include <algorithm>

#include "scheduler/store/series.hpp"

namespace jobctl::verify {

JOBCTL_JSON_FIELDS(Aim, metric, repeats, most_runs)
JOBCTL_JSON_FIELDS(Label, swapped, aim, ran_alone, plan)

namespace {

Measured measured(store::Database& database, store::RunRow row) {
  Measured run{std::move(row)};
  for (const auto& [name, summary] : store::metric_summaries(database, run.row.key)) {
    run.metrics[name] = summary.last;
  }
  return run;
}

// Empty if the experiment was made to another plan.
std::optional<bisect::Swaps> swaps_in(const Plan& plan, const Label& label) {
  const Keys swapped(label.swapped.begin(), label.swapped.end());
  bisect::Swaps swaps;
  for (size_t i = 0; i < plan.candidates.size(); ++i) {
    if (swapped.contains(plan.candidates[i].keys.front())) {
      swaps.push_back(i);
    }
  }
  return swaps.size() == swapped.size() ? std::optional(swaps) : std::nullopt;
}

// A run that was cancelled or lost says nothing of its swaps.
bool gives_answer(core::State state) {
  return !core::is_finished(state) || state == core::State::succeeded ||
         state == core::State::failed;
}

}  // namespace

Records load_records(daemon::Daemon& served, const std::string& a, const std::string& b) {
  return served.store.read([&](store::Database& database) {
    Records records{measured(database, store::find_run(database, a)),
                    measured(database, store::find_run(database, b))};
    for (store::RunRow& row : store::list_runs(database, {.group = group_of(a, b)})) {
      const Json label = store::load_spec(database, row.key).experiment;
      if (label.is_null()) {
        continue;  // a user's rerun of an experiment
      }
      records.experiments.push_back({measured(database, std::move(row)), label.get<Label>()});
      if (!records.plan) {
        records.plan = records.experiments.back().label.plan;
      }
    }
    return records;
  });
}

Inquest::Inquest(const Records& known, Aim wanted) : records(known), aim(std::move(wanted)) {
  question.is_time = aim.metric == duration_metric && !(records.a.metrics.contains(aim.metric) &&
                                                        records.b.metrics.contains(aim.metric));
  for (const Measured* run : {&records.a, &records.b}) {
    if (!value_of(*run)) {
      throw not_found("run {} has no value of '{}'", run->row.id, aim.metric);
    }
  }
  question.a = *value_of(records.a);
  question.b = *value_of(records.b);
  question.candidates = plan().candidates.size();
  question.suspects = plan().suspects;
  question.repeats = aim.repeats;
  question.most_runs = aim.most_runs.value_or(bisect::ample_runs(question));

  std::vector<bisect::Trial> trials;
  for (const Experiment& experiment : records.experiments) {
    const bool is_finished = core::is_finished(experiment.row.state);
    if (!is_finished) {
      waiting.push_back(experiment.row.id);
    }
    const auto swaps = swaps_in(plan(), experiment.label);
    if (!swaps || !gives_answer(experiment.row.state) ||
        (question.is_time && !experiment.label.ran_alone)) {
      continue;
    }
    counted.push_back(&experiment);
    swaps_of_counted.push_back(*swaps);
    // What was run for another metric serves this one for free.
    question.most_runs += experiment.label.aim.metric == aim.metric ? 0 : 1;
    if (is_finished) {
      trials.push_back({*swaps, value_of(experiment)});
    }
  }
  decision = bisect::decide(question, trials);
  if (!waiting.empty() && decision.outcome == bisect::Outcome::out_of_runs) {
    decision.outcome = bisect::Outcome::open;
  }
}

std::optional<double> Inquest::value_of(const Measured& run) const {
  if (run.row.state != core::State::succeeded) {
    return std::nullopt;
  }
  if (question.is_time) {
    return run.row.duration ? std::optional(run.row.duration->count()) : std::nullopt;
  }
  const auto found = run.metrics.find(aim.metric);
  return found == run.metrics.end() ? std::nullopt : std::optional(found->second);
}

std::vector<const Experiment*> Inquest::runs_with(const bisect::Swaps& swaps) const {
  std::vector<const Experiment*> runs;
  for (size_t i = 0; i < counted.size(); ++i) {
    if (swaps_of_counted[i] == swaps && core::is_finished(counted[i]->row.state)) {
      runs.push_back(counted[i]);
    }
  }
  return runs;
}

Keys Inquest::keys_of(const bisect::Swaps& swaps) const {
  Keys keys;
  for (const size_t swap : swaps) {
    keys.insert(plan().candidates[swap].keys.begin(), plan().candidates[swap].keys.end());
  }
  return keys;
}

size_t Inquest::runs_left() const {
  return question.most_runs - std::min(question.most_runs, counted.size());
}

}  // namespace jobctl::verify
