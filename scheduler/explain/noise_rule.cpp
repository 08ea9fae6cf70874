#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "scheduler/explain/rules.hpp"
#include "scheduler/explain/words.hpp"

namespace jobctl::explain {
namespace {

std::string spread_text(const Gap& gap, const Spread& spread) {
  return fmt::format("{} differs by {}, and its standard deviation over {} is {}", gap.metric,
                     figure(std::abs(gap.difference)), count_of(spread.runs, "repeat"),
                     figure(spread.deviation));
}

void cast_doubt_on(std::vector<Suspect>& others) {
  for (Suspect& other : others) {
    other.on_results = other.is_fault ? other.on_results : std::min(other.on_results, weight::open);
  }
}

Suspect within_spread(const Pair& pair, const Gap& gap, const Spread& spread,
                      std::vector<Suspect>& others) {
  // With one seed, and repeats that agree, something did part the runs, however little it matters.
  const bool is_chance = pair.a.seed != pair.b.seed || !pair.a.seed ||
                         (pair.same_seed_spread && pair.same_seed_spread->deviation > 0);
  const bool has_cause =
      std::ranges::any_of(others, [](const Suspect& s) { return s.on_results >= weight::likely; });
  if (is_chance) {
    std::erase_if(others, [](const Suspect& other) { return other.cause == "seed"; });
    cast_doubt_on(others);
  }
  Strings evidence{spread_text(gap, spread)};
  if (pair.a.seed != pair.b.seed) {
    evidence.emplace_back("the runs have different seeds");
  }
  return {.cause = "noise",
          .on_results = is_chance || !has_cause ? weight::strong + 0.05 : weight::likely,
          .summary =
              fmt::format("The gap in {} is within the spread over seeds and repeats.", gap.metric),
          .evidence = std::move(evidence),
          .advice = "Neither run is better. Compare means over several seeds with `jobctl rank`."};
}

std::string how_to_measure(const Pair& pair) {
  return pair.a.is_imported || pair.b.is_imported
             ? "Run the job twice in one place to see how much it varies by itself."
             : fmt::format("`jobctl explain {} {} --verify` repeats A to see how much it varies.",
                           pair.a.id, pair.b.id);
}

bool is_unseeded(const RunFacts& run) {
  const Json& frameworks = run.section("frameworks");
  return !run.seed && !frameworks.empty() &&
         std::ranges::all_of(frameworks, [](const Json& framework) {
           return value_at(framework, {"seeded"}) == false;
         });
}

// Such runs part at once whatever else differs, so a small gap shows nothing.
bool parts_for_lack_of_seed(const Pair& pair) {
  return is_unseeded(pair.a) && is_unseeded(pair.b) && !pair.spread && pair.divergence &&
         pair.divergence->kind == Parting::at_start && pair.gap &&
         std::abs(pair.gap->difference) <= 0.1 * std::abs(pair.gap->a);
}

Suspect without_a_seed() {
  return {.cause = "noise",
          .on_results = weight::open + 0.05,
          .summary = "Neither run set a seed, so they differ by chance, whatever else differs.",
          .evidence = {"the framework was never seeded, and the curves part at their first point"},
          .advice = "Seed the job, and compare several seeds: `--seeds 5`, then `jobctl rank`."};
}

Suspect without_a_cause(const Pair& pair, bool has_suspects, bool all_is_known) {
  const double if_alone = all_is_known ? weight::fair : weight::open;
  Suspect suspect{.cause = "noise",
                  .on_results = has_suspects ? weight::faint + 0.05 : if_alone,
                  .summary = has_suspects
                                 ? "The job may also differ from one run to the next by itself."
                                 : "Nothing that was recorded accounts for the gap, so the job may "
                                   "differ from one run to the next by itself.",
                  .advice = how_to_measure(pair)};
  if (!pair.a.is_imported && !pair.b.is_imported && !pair.a.seed && !pair.b.seed) {
    suspect.evidence.emplace_back("neither command has a seed");
  }
  if (pair.parts_by_rounding()) {
    suspect.evidence.emplace_back(
        "the curves first part by rounding, as when threads or GPU kernels add in a varying order");
  }
  if (pair.gap && pair.spread) {
    suspect.on_results = weight::faint + 0.05;
    suspect.evidence.push_back("but " + spread_text(*pair.gap, *pair.spread));
  }
  if (suspect.evidence.empty()) {
    suspect.evidence.emplace_back("there is no repeat to measure the spread by");
  }
  return suspect;
}

Suspicion behind_other_results(const Pair& pair, std::vector<Suspect>& others, bool all_is_known) {
  if (pair.gap && pair.spread && pair.spread->covers_gap && pair.spread->deviation > 0) {
    return within_spread(pair, *pair.gap, *pair.spread, others);
  }
  if (pair.a.state != pair.b.state && !pair.divergence) {
    return std::nullopt;
  }
  const double best =
      others.empty() ? 0 : std::ranges::max(others, {}, &Suspect::on_results).on_results;
  if (parts_for_lack_of_seed(pair) && best < weight::strong + 0.04) {
    cast_doubt_on(others);
    return without_a_seed();
  }
  const bool repeats_exactly =
      pair.spread && pair.spread->deviation == 0 && !pair.spread->covers_gap;
  if (best >= weight::likely || repeats_exactly) {
    return std::nullopt;
  }
  return without_a_cause(pair, best > weight::faint, all_is_known);
}

Suspect behind_other_times(const Pair& pair) {
  const bool has_telemetry = !pair.a.usage.is_null() && !pair.b.usage.is_null();
  return {
      .cause = "noise",
      .on_speed = weight::open,
      .summary = "Nothing that was recorded accounts for the time. Other work on the machine may.",
      .evidence = {has_telemetry ? "the telemetry shows no limit that only the slower run met"
                                 : "there is no telemetry to tell by"},
      .advice = how_to_measure(pair)};
}

}  // namespace

Suspicion it_is_noise(const Pair& pair, std::vector<Suspect>& others, bool all_is_known) {
  if (pair.results_differ == true) {
    return behind_other_results(pair, others, all_is_known);
  }
  // What has not been compared cannot be called noise.
  const bool is_too_early = !pair.results_differ && (pair.a.is_active() || pair.b.is_active());
  if (!others.empty() || is_too_early) {
    return std::nullopt;
  }
  if (pair.slower() != nullptr) {
    return behind_other_times(pair);
  }
  if (!pair.results_differ) {
    return Suspect{.cause = "noise",
                   .on_results = weight::open,
                   .summary = "Nothing that was recorded differs in a way that could matter.",
                   .evidence = {"there are no results to compare"},
                   .advice = "Have both runs report a metric of one name."};
  }
  return Suspect{.cause = "noise",
                 .on_results = weight::strong,
                 .summary = "Nothing differs that matters.",
                 .evidence = {"every result that both runs report is equal"},
                 .advice = "There is nothing to fix."};
}

}  // namespace jobctl::explain
