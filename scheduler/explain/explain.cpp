#include "scheduler/explain/explain.hpp"

#include <algorithm>
#include <array>
#include <future>
#include <tuple>

#include "scheduler/explain/curves.hpp"
#include "scheduler/explain/rules.hpp"
#include "scheduler/explain/setup.hpp"
#include "scheduler/explain/speed.hpp"
#include "scheduler/explain/unknowns.hpp"
#include "scheduler/explain/verdict.hpp"
#include "scheduler/explain/words.hpp"

namespace jobctl::explain {
namespace {

constexpr std::array pair_rules{code_differs,           params_differ,
                                seed_differs,           data_differs,
                                data_order_differs,     packages_differ,
                                libraries_differ,       variables_differ,
                                threads_differ,         instruction_set_differs,
                                precision_differs,      global_batch_differs,
                                loss_scale_differs,     step_stride_differs,
                                evaluation_set_differs, gpu_may_be_unused,
                                gpu_model_differs,      cores_differ};

constexpr std::array run_rules{data_ran_out,          packages_clash,  half_precision_fails,
                               evaluation_is_padded,  steps_repeat,    worker_straggles,
                               interconnect_is_slow,  gpu_is_unused,   gpu_is_shared,
                               gpu_is_throttled,      cores_are_short, storage_is_slow,
                               shared_memory_is_short};

double weight_of(const Suspect& suspect) {
  return std::max(suspect.on_results, suspect.on_speed);
}

// Two rules for one cause make one finding, in the words of the heavier.
void merge_into(std::vector<Suspect>& suspects, Suspicion found) {
  if (!found || weight_of(*found) <= 0) {
    return;
  }
  const auto same = std::ranges::find(suspects, found->cause, &Suspect::cause);
  if (same == suspects.end()) {
    suspects.push_back(std::move(*found));
    return;
  }
  if (weight_of(*found) > weight_of(*same)) {
    std::swap(*found, *same);
  }
  same->on_results = std::max(same->on_results, found->on_results);
  same->on_speed = std::max(same->on_speed, found->on_speed);
  same->is_fault = same->is_fault || found->is_fault;
  for (std::string& evidence : found->evidence) {
    if (std::ranges::count(same->evidence, evidence) == 0) {
      same->evidence.push_back(std::move(evidence));
    }
  }
}

// The last line of workers that share a log is any one's, so curves of one shape are judged only
// point by point.
bool ends_otherwise(const RunFacts& a, const RunFacts& b, const std::string& metric) {
  const bool has_one_shape = a.curves.contains(metric) && b.curves.contains(metric) &&
                             a.point_counts.at(metric) == b.point_counts.at(metric) &&
                             a.point_counts.at(metric) > 2 &&
                             stride_of(a.curves.at(metric)) == stride_of(b.curves.at(metric));
  return !has_one_shape && !is_same_number(a.last_values.at(metric), b.last_values.at(metric));
}

void weigh_gap(const std::string& metric, Pair& pair) {
  Gap gap{metric, pair.a.last_values.at(metric), pair.b.last_values.at(metric)};
  gap.difference = gap.b - gap.a;
  pair.spread = spread_of(pair.a, pair.b, Repeats::all, last_value_of(metric));
  pair.same_seed_spread = spread_of(pair.a, pair.b, Repeats::of_same_seed, last_value_of(metric));
  if (pair.spread) {
    gap.spread = pair.spread->deviation;
    gap.repeats = pair.spread->runs;
    gap.within_noise = pair.spread->covers_gap;
  }
  pair.gap = gap;
}

Pair observe(const RunFacts& a, const RunFacts& b, const std::string& chosen,
             const analysis::ContentLoader& load) {
  Strings metrics = result_metrics(a, b, chosen);
  metrics.resize(!metrics.empty() && metrics.front() == chosen ? 1 : metrics.size());
  // Long curves take about as long as a large project.
  auto parting = std::async(std::launch::async, [&] { return first_divergence(a, b, metrics); });
  Pair pair{.a = a, .b = b, .project = Project(a, b, load), .speed = compare_speed(a, b)};
  pair.divergence = parting.get();
  const bool has_ended = !a.is_active() && !b.is_active();
  if (!metrics.empty()) {
    pair.results_differ =
        pair.divergence || (has_ended && std::ranges::any_of(metrics, [&](const std::string& each) {
                              return ends_otherwise(a, b, each);
                            }));
    weigh_gap(metrics.front(), pair);
  }
  if (has_ended && (a.state == "failed") != (b.state == "failed")) {
    pair.results_differ = true;
  }
  return pair;
}

// A difference is a cause only of a symptom that is there, or may be.
Suspicion fit_to_symptoms(const Pair& pair, Suspicion found, bool could_have_slowed) {
  if (!found) {
    return found;
  }
  const double without_symptom = found->is_fault ? weight::fair : 0;
  if (pair.results_differ != true) {
    found->on_results =
        std::min(found->on_results,
                 pair.results_differ ? without_symptom : std::max(without_symptom, weight::open));
  }
  if (!could_have_slowed) {
    found->on_speed = std::min(found->on_speed, without_symptom);
  }
  return found;
}

std::vector<Suspect> apply_rules(const Pair& pair) {
  std::vector<Suspect> suspects;
  for (const auto rule : pair_rules) {
    merge_into(suspects, fit_to_symptoms(pair, rule(pair), pair.slower() != nullptr));
  }
  for (const RunFacts* run : {&pair.a, &pair.b}) {
    for (const auto rule : run_rules) {
      merge_into(suspects, fit_to_symptoms(pair, rule({*run, &pair.other_than(*run)}),
                                           !pair.speed || pair.slower() == run));
    }
  }
  return suspects;
}

// With equal seeds and a whole record, the only difference that could matter is more than possible.
void promote_sole_suspect(const Pair& pair, std::vector<Suspect>& suspects) {
  const auto counts = [](const Suspect& suspect) { return suspect.on_results > weight::faint; };
  // A card's kernels add in a varying order, seed or no seed.
  const bool should_repeat = pair.a.seed && pair.a.seed == pair.b.seed &&
                             !(has_cards(pair.a) && has_cards(pair.b) && pair.parts_by_rounding());
  const bool repeats_exactly =
      pair.same_seed_spread ? pair.same_seed_spread->deviation == 0 : should_repeat;
  if (pair.results_differ == true && repeats_exactly &&
      std::ranges::count_if(suspects, counts) == 1) {
    Suspect& sole = *std::ranges::find_if(suspects, counts);
    if (sole.on_results < weight::likely && sole.on_results >= weight::open) {
      sole.on_results = weight::likely;
      sole.evidence.emplace_back("nothing else differs that could matter");
    }
  }
}

// Beside a strong cause of a symptom, weak ones are clutter, and fair ones no longer likely.
void thin_out(std::vector<Suspect>& suspects, double Suspect::* on) {
  constexpr double far_behind = 0.17;
  const double best = suspects.empty() ? 0 : std::ranges::max(suspects, {}, on).*on;
  for (Suspect& suspect : suspects) {
    double& own = suspect.*on;
    if ((best >= weight::likely && own <= weight::weak) ||
        (best > weight::faint && own <= weight::faint)) {
      own = 0;
    } else if (best - own > far_behind && !suspect.is_fault && suspect.cause != "noise" &&
               on == &Suspect::on_results) {
      own = std::min(own, weight::likely - 0.01);
    }
  }
}

std::vector<Finding> as_findings(std::vector<Suspect> suspects, bool speed_first = false) {
  std::erase_if(suspects, [](const Suspect& suspect) { return weight_of(suspect) <= 0; });
  std::ranges::sort(suspects, {}, [&](const Suspect& suspect) {
    return std::tuple(speed_first ? -suspect.on_speed : 0, -weight_of(suspect), -suspect.on_results,
                      suspect.cause);
  });
  std::vector<Finding> findings;
  for (Suspect& suspect : suspects) {
    const double weight = weight_of(suspect);
    const double lesser = std::min(suspect.on_results, suspect.on_speed);
    const Affects main = suspect.on_results >= suspect.on_speed ? Affects::results : Affects::speed;
    findings.push_back(
        {std::move(suspect.cause), lesser >= std::min(weight, weight::open) ? Affects::both : main,
         weight >= weight::likely ? Confidence::likely : Confidence::possible,
         std::move(suspect.summary), std::move(suspect.evidence), std::move(suspect.advice)});
  }
  return findings;
}

template <typename Rules>
std::vector<Finding> findings_of(const RunFacts& run, const Rules& rules) {
  std::vector<Suspect> suspects;
  for (const auto rule : rules) {
    merge_into(suspects, rule({run}));
  }
  return as_findings(std::move(suspects));
}

}  // namespace

Explanation explain_pair(const RunFacts& a, const RunFacts& b, const std::string& metric,
                         const analysis::ContentLoader& load) {
  const Pair pair = observe(a, b, metric, load);
  Explanation explanation{.a = a.id,
                          .b = b.id,
                          .first_divergence = pair.divergence,
                          .gap = pair.gap,
                          .speed = pair.speed,
                          .unknown = gaps_in_record({&a, &b})};
  const bool all_is_known = explanation.unknown.empty();
  std::vector<Suspect> suspects = apply_rules(pair);
  if (all_is_known) {
    promote_sole_suspect(pair, suspects);
  }
  const bool is_explained = std::ranges::any_of(
      suspects, [](const Suspect& s) { return s.on_results >= weight::likely; });
  Suspicion noise = it_is_noise(pair, suspects, all_is_known);
  merge_into(suspects, std::move(noise));
  thin_out(suspects, &Suspect::on_results);
  thin_out(suspects, &Suspect::on_speed);
  explanation.findings = as_findings(std::move(suspects), metric == "duration");
  explanation.verdict = verdict_on(pair, explanation.findings.size());
  std::ranges::move(further_leads(pair, is_explained), std::back_inserter(explanation.unknown));
  return explanation;
}

Explanation explain_run(const RunFacts& run) {
  Explanation explanation{
      .a = run.id, .findings = findings_of(run, run_rules), .unknown = gaps_in_record({&run})};
  // Without a second run to compare with, these do not matter.
  std::erase_if(explanation.unknown, [](const Unknown& unknown) {
    return is_listed(unknown.what, "params duration code") || unknown.what == "the code as it ran";
  });
  explanation.verdict = verdict_on(run, explanation.findings.size());
  return explanation;
}

std::vector<Finding> faults_of_workers(const RunFacts& run) {
  return findings_of(run, std::array{steps_repeat, worker_straggles});
}

}  // namespace jobctl::explain
