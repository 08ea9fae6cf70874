#include "scheduler/explain/verdict.hpp"

#include <cmath>

#include <fmt/core.h>

#include "common/base/units.hpp"
#include "scheduler/explain/curves.hpp"
#include "scheduler/explain/words.hpp"

namespace jobctl::explain {
namespace {

std::string state_sentence(const RunFacts& run) {
  if (run.state == "succeeded") {
    return "";
  }
  if (run.is_active()) {
    return fmt::format("{} has not ended yet.", run.label);
  }
  return fmt::format(
      "{} {}{}{}.", run.label, run.state == "failed" ? "" : "was ", run.state,
      run.reason.empty() || run.reason == run.state ? "" : ": " + quotable(run.reason));
}

std::string gap_sentence(const Gap& gap) {
  if (is_same_number(gap.a, gap.b)) {
    return fmt::format("{} ends at {} in both.", gap.metric, figure(gap.a));
  }
  const bool look_alike = figure(gap.a) == figure(gap.b);
  std::string text =
      look_alike
          ? fmt::format("{} ends at {} in A and {} in B", gap.metric, gap.a, gap.b)
          : fmt::format("{} ends at {} in A and {} in B", gap.metric, figure(gap.a), figure(gap.b));
  if (gap.spread == 0.0) {
    text += ", while repeats agree exactly";
  } else if (gap.spread && std::isfinite(gap.difference)) {
    text += fmt::format(", {:.2g} standard deviations of its repeats apart",
                        std::abs(gap.difference) / *gap.spread);
  }
  return text + ".";
}

std::string parting_sentence(const Divergence& parted) {
  const char* meaning = "after agreeing until then";
  if (parted.kind == Parting::rounding) {
    meaning = "which is rounding";
  } else if (parted.kind == Parting::at_start) {
    meaning = "at the first point and by more than rounding";
  }
  return fmt::format(
      "The runs first part in {} at step {}, by {}, {}.", parted.metric, parted.step,
      parted.size >= 0.01 ? percent(parted.size) : fmt::format("{:.0e}", parted.size), meaning);
}

std::string speed_sentence(const Pair& pair, const Speed& speed) {
  const RunFacts* slow = pair.slower();
  const auto time_of = [](const RunFacts& run) {
    return format_duration(Seconds(run.duration.value_or(0)));
  };
  if (slow == nullptr) {
    return fmt::format("A took {} and B {}.", time_of(pair.a), time_of(pair.b));
  }
  const RunFacts& fast = pair.other_than(*slow);
  const auto toward_slow = [&](double ratio) { return slow == &pair.b ? ratio : 1 / ratio; };
  std::string text =
      fmt::format("{} took {} as long as {} ({} against {})", slow->label,
                  times(toward_slow(speed.ratio)), fast.label, time_of(*slow), time_of(fast));
  if (speed.hardware_source == "same") {
    text += ", on the same hardware";
  } else if (speed.hardware_ratio && speed.unexplained_ratio) {
    text += fmt::format("; by {} the hardware accounts for {}, which leaves {}",
                        speed.hardware_source == "probe" ? "the probes" : "peak figures",
                        times(toward_slow(*speed.hardware_ratio)),
                        times(toward_slow(*speed.unexplained_ratio)));
  }
  return text + ".";
}

}  // namespace

std::string verdict_on(const Pair& pair) {
  Strings sentences{state_sentence(pair.a), state_sentence(pair.b)};
  if (!pair.gap) {
    sentences.emplace_back("The runs have no result in common.");
  } else if (pair.results_differ == false) {
    sentences.emplace_back("The results are identical.");
  } else {
    sentences.push_back(gap_sentence(*pair.gap));
  }
  if (pair.divergence) {
    sentences.push_back(parting_sentence(*pair.divergence));
  }
  if (pair.speed) {
    sentences.push_back(speed_sentence(pair, *pair.speed));
  }
  std::erase(sentences, "");
  return join(sentences, " ");
}

std::string verdict_on(const RunFacts& run, size_t findings) {
  const std::string outcome =
      findings == 0 ? "Its record shows none of the known faults."
                    : fmt::format("Its record shows {}.", count_of(findings, "known fault"));
  return std::string(trim(state_sentence(run) + " " + outcome));
}

}  // namespace jobctl::explain
