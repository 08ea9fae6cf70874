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

Suspect within_spread(const Pair& pair, const Gap& gap, const Spread& spread,
                      std::vector<Suspect>& others) {
  // With one seed, and repeats that agree, something did part the runs, however little it matters.
  const bool is_chance = pair.a.seed != pair.b.seed || !pair.a.seed ||
                         (pair.same_seed_spread && pair.same_seed_spread->deviation > 0);
  const bool has_cause =
      std::ranges::any_of(others, [](const Suspect& s) { return s.on_results >= weight::likely; });
  if (is_chance) {
    std::erase_if(others, [](const Suspect& other) { return other.cause == "seed"; });
    for (Suspect& other : others) {
      other.on_results =
          other.is_fault ? other.on_results : std::min(other.on_results, weight::open);
    }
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

Suspect without_a_cause(const Pair& pair, bool has_suspects, bool all_is_known) {
  Suspect suspect{
      .cause = "noise",
      .on_results =
          has_suspects ? weight::faint + 0.05 : (all_is_known ? weight::fair : weight::open),
      .summary =
          "Nothing that was recorded accounts for the gap, so the job may differ from one run to "
          "the next.",
      .advice = fmt::format("`jobctl explain {} {} --verify` repeats A to measure that.", pair.a.id,
                            pair.b.id)};
  if (pair.a.is_imported) {
    suspect.advice = "Run the job twice in one place to see how much it varies by itself.";
  } else if (!pair.a.seed && !pair.b.seed) {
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

}  // namespace

Suspicion it_is_noise(const Pair& pair, std::vector<Suspect>& others, bool all_is_known) {
  const auto heaviest = [&](double Suspect::* on) {
    return others.empty() ? 0 : std::ranges::max(others, {}, on).*on;
  };
  if (pair.results_differ == true) {
    if (pair.gap && pair.spread && pair.spread->covers_gap && pair.spread->deviation > 0) {
      return within_spread(pair, *pair.gap, *pair.spread, others);
    }
    const double best = heaviest(&Suspect::on_results);
    return best >= weight::likely || pair.a.state != pair.b.state
               ? Suspicion()
               : without_a_cause(pair, best > weight::faint, all_is_known);
  }
  if (!others.empty()) {
    return std::nullopt;
  }
  Suspect suspect{.cause = "noise", .summary = "Nothing differs that matters."};
  if (pair.results_differ == false) {
    suspect.evidence.emplace_back("every result that both runs report is equal, at every step");
  }
  if (pair.slower() != nullptr) {
    suspect.on_speed = weight::open;
    suspect.summary =
        "Nothing that was recorded accounts for the time, so other work on the machine may.";
    suspect.evidence.emplace_back("the telemetry shows no limit that only the slower run met");
    suspect.advice =
        fmt::format("`jobctl explain {} {} --verify` repeats A to see how much its time varies.",
                    pair.a.id, pair.b.id);
  } else {
    suspect.on_results = pair.results_differ ? weight::strong : weight::open;
    suspect.advice = pair.results_differ ? "There is nothing to fix."
                                         : "Have both runs report a metric of one name.";
  }
  return suspect;
}

}  // namespace jobctl::explain
