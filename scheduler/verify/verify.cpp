#include "scheduler/verify/verify.hpp"

#include <algorithm>
#include <cmath>

#include "config/locations.hpp"
#include "scheduler/verify/inquest.hpp"
#include "scheduler/verify/report.hpp"

namespace jobctl::verify {
namespace {

// The latest of each metric, the very latest last.
std::vector<Aim> earlier_aims(const Records& records) {
  std::vector<Aim> aims;
  for (const Experiment& experiment : records.experiments) {
    std::erase_if(aims, [&](const Aim& aim) { return aim.metric == experiment.label.aim.metric; });
    aims.push_back(experiment.label.aim);
  }
  return aims;
}

bool ends_apart(const Records& records, const std::string& metric) {
  const auto in_a = records.a.metrics.find(metric);
  const auto in_b = records.b.metrics.find(metric);
  return in_a != records.a.metrics.end() && in_b != records.b.metrics.end() &&
         in_a->second != in_b->second && !(std::isnan(in_a->second) && std::isnan(in_b->second));
}

std::string metric_with_gap(const Records& records, const explain::Explanation& explanation) {
  const auto& gap = explanation.gap;
  const auto& parted = explanation.first_divergence;
  if (gap && ends_apart(records, gap->metric)) {
    const bool times_differ = explanation.speed && explanation.speed->differs;
    return times_differ && gap->within_noise == true ? std::string(duration_metric) : gap->metric;
  }
  return parted && ends_apart(records, parted->metric) ? parted->metric
                                                       : std::string(duration_metric);
}

Aim aim_of(const Request& request, const Records& records,
           const explain::Explanation& explanation) {
  const std::vector<Aim> earlier = earlier_aims(records);
  Aim aim{request.metric.value_or(earlier.empty() ? metric_with_gap(records, explanation)
                                                  : earlier.back().metric)};
  if (const auto same = std::ranges::find(earlier, aim.metric, &Aim::metric);
      same != earlier.end()) {
    aim = *same;
  }
  aim.repeats = request.repeats ? request.repeats : aim.repeats;
  aim.most_runs = request.most_runs ? request.most_runs : aim.most_runs;
  return aim;
}

std::vector<explain::Finding> findings_on(const Aim& aim, std::vector<explain::Finding> findings) {
  const auto other =
      aim.metric == duration_metric ? explain::Affects::results : explain::Affects::speed;
  std::erase_if(findings, [&](const explain::Finding& each) { return each.affects == other; });
  return findings;
}

// Any run that is left may go to A's place, and all but the repeats to B's.
Json worst_case_of(Bench& bench, const Inquest& inquest) {
  const size_t runs = inquest.runs_left();
  Json bills = bench.worst_case({}, runs);
  const size_t least_repeats = inquest.aim.repeats.value_or(2);
  const size_t swaps =
      runs - std::min(runs, least_repeats - std::min(least_repeats, inquest.counted.size()));
  for (const Candidate& candidate : inquest.plan().candidates) {
    if (swaps > 0 && (candidate.keys.front() == provider_key || candidate.keys.front() == "cpus")) {
      for (Json& bill : bench.worst_case({candidate.keys.begin(), candidate.keys.end()}, swaps)) {
        if (std::ranges::none_of(bills, [&](const Json& known) {
              return known.at("provider") == bill.at("provider") &&
                     known.at("machine") == bill.at("machine") &&
                     known.at("cost") >= bill.at("cost");
            })) {
          bills.push_back(std::move(bill));
        }
      }
    }
  }
  return bills;
}

// Where every experiment would write over what A has left: a copy of the project has its own
// folders.
Strings outputs_outside(const config::PreparedRun& run) {
  Strings paths;
  for (const StringMap* settings : {&run.params, &run.env}) {
    for (const auto& [name, value] : *settings) {
      const bool is_fixed = (value.starts_with('/') && !value.starts_with("/dev/") &&
                             !is_within(absolute_from("/", value), run.job.workdir)) ||
                            contains(value, "://");
      if (is_fixed && config::is_output_location(name, value)) {
        paths.push_back(value);
      }
    }
  }
  return paths;
}

daemon::Submitted queue_next(Bench& bench, const Inquest& inquest, bool is_plan_stored) {
  expect_unchanged_data(bench, inquest.plan());
  // Times are measured one run at a time, so that the runs do not compete for cores.
  Label label{.aim = inquest.aim, .ran_alone = inquest.question.is_time};
  for (const size_t swap : inquest.decision.next) {
    label.swapped.push_back(inquest.plan().candidates[swap].keys.front());
  }
  if (!is_plan_stored) {
    label.plan = inquest.plan();
  }
  return bench.submit(inquest.keys_of(inquest.decision.next),
                      label.ran_alone ? 1 : inquest.decision.runs_wanted, label);
}

// `last` is reported last, and is the answer's `verification`.
Json answer_of(daemon::Daemon& served, explain::Explanation explanation, const Records& records,
               const std::optional<Aim>& last) {
  for (const Aim& aim : earlier_aims(records)) {
    if (!last || aim.metric != last->metric) {
      const std::string verdict = explanation.verdict;
      report(served, Inquest(records, aim), explanation);
      explanation.verdict = verdict;
    }
  }
  const Json verification = last ? report(served, Inquest(records, *last), explanation) : Json();
  Json answer = explanation;
  answer["verification"] = verification;
  return answer;
}

}  // namespace

Json advance(daemon::Daemon& served, explain::Explanation explanation, const Request& request) {
  const std::string a = explanation.a;
  const std::string b = explanation.b.value();
  const auto one_at_a_time = served.submitting.claim(group_of(a, b));
  Bench bench(served, request.submit, a, b);
  Records records = load_records(served, a, b);
  const Aim aim = aim_of(request, records, explanation);
  const bool is_plan_stored = records.plan.has_value();
  if (!is_plan_stored) {
    records.plan = make_plan(bench, findings_on(aim, explanation.findings));
  }
  Json more = {{"worst_case", Json::array()}, {"overwrites", Json::array()}};
  daemon::Submitted submitted;
  if (const Inquest inquest(records, aim); inquest.decision.outcome == bisect::Outcome::open) {
    if (request.submit.dry_run || !request.may_spend) {
      more["worst_case"] = worst_case_of(bench, inquest);
      more["overwrites"] = outputs_outside(bench.a().spec.prepared);
    }
    if (!request.submit.dry_run && more["worst_case"].empty() && more["overwrites"].empty() &&
        inquest.waiting.empty()) {
      submitted = queue_next(bench, inquest, is_plan_stored);
    }
  }
  if (!submitted.ids.empty()) {
    records = load_records(served, a, b);
  }
  Json answer = answer_of(served, std::move(explanation), records, aim);
  answer.update(more);
  // Even if they are over by now, or the caller would never learn that they keep getting lost.
  if (!submitted.ids.empty()) {
    answer["verification"]["waiting"] = submitted.ids;
  }
  if (!submitted.question.empty()) {
    answer["question"] = submitted.question;
  }
  return answer;
}

Json with_experiments(daemon::Daemon& served, explain::Explanation explanation,
                      const std::optional<std::string>& metric) {
  Records records;
  if (explanation.b) {
    records = load_records(served, explanation.a, *explanation.b);
  }
  if (!records.plan) {
    records.experiments.clear();  // the first one has been removed
  }
  std::optional<Aim> last;
  for (const Aim& aim : earlier_aims(records)) {
    last = !metric || aim.metric == *metric ? aim : last;
  }
  return answer_of(served, std::move(explanation), records, last);
}

}  // namespace jobctl::verify
