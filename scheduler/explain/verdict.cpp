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
    // A run's first metrics may be there while it still counts as starting.
    return fmt::format("{} has not {} yet.", run.label,
                       run.state == "queued" ? "started" : "ended");
  }
  const std::string text =
      fmt::format("{} {}{}{}", run.label, run.state == "failed" ? "" : "was ", run.state,
                  run.reason.empty() || run.reason == run.state ? "" : ": " + quotable(run.reason));
  return text.ends_with('.') ? text : text + ".";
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
    text += fmt::format(", a gap of {:.1f} standard deviations of the repeats",
                        std::abs(gap.difference) / *gap.spread);
  }
  return text + ".";
}

std::string parting_sentence(const Divergence& parted) {
  const std::string size = parted.size >= 0.01
                               ? percent(parted.size)
                               : replace_all(fmt::format("{:.0e}", parted.size), "e-0", "e-");
  if (parted.kind == Parting::at_start) {
    return fmt::format("{} already differs at its first point, by {}, which is more than rounding.",
                       parted.metric, size);
  }
  return fmt::format("{} first differs at step {}, by {}{}.", parted.metric, parted.step, size,
                     parted.kind == Parting::rounding ? ", which is rounding" : "");
}

// Of curves that never part, but end at other steps.
std::string agreement_sentence(const Pair& pair) {
  const std::string loss = training_loss(pair.a);
  const auto last_step = [&](const RunFacts& run) {
    const auto curve = run.curves.find(loss);
    return curve == run.curves.end() || !curve->second.has_steps || curve->second.points.empty()
               ? ""
               : std::to_string(curve->second.points.back().step);
  };
  const std::string in_a = last_step(pair.a);
  const std::string in_b = last_step(pair.b);
  return in_a.empty() || in_b.empty() || in_a == in_b
             ? ""
             : fmt::format(
                   "{} is equal at every step that both report, but it ends at step {} in A and {} "
                   "in B.",
                   loss, in_a, in_b);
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
  const char* source = speed.hardware_source == "probe" ? "the probes" : "peak figures";
  if (speed.hardware_source == "same") {
    text += ", on the same hardware";
  } else if (speed.hardware_ratio && toward_slow(*speed.hardware_ratio) < 1) {
    text += fmt::format(", though by {} its hardware is the faster", source);
  } else if (speed.unexplained_ratio && toward_slow(*speed.unexplained_ratio) <= 1) {
    text += fmt::format("; by {} the hardware accounts for all of that", source);
  } else if (speed.hardware_ratio && speed.unexplained_ratio) {
    text += fmt::format("; by {} the hardware accounts for {}, which leaves {}", source,
                        times(toward_slow(*speed.hardware_ratio)),
                        times(toward_slow(*speed.unexplained_ratio)));
  }
  return text + ".";
}

}  // namespace

std::string verdict_on(const Pair& pair, size_t findings) {
  Strings sentences{state_sentence(pair.a), state_sentence(pair.b)};
  const bool is_active = pair.a.is_active() || pair.b.is_active();
  if (!pair.gap) {
    sentences.emplace_back("The runs have no result in common.");
  } else if (pair.results_differ == false) {
    sentences.emplace_back(is_active ? "The results agree so far." : "The results are identical.");
  } else if (!is_active) {
    sentences.push_back(gap_sentence(*pair.gap));
  }
  if (pair.divergence) {
    sentences.push_back(parting_sentence(*pair.divergence));
  } else if (pair.results_differ == true) {
    sentences.push_back(agreement_sentence(pair));
  }
  if (pair.speed) {
    sentences.push_back(speed_sentence(pair, *pair.speed));
  }
  if (findings == 0 && pair.results_differ == true) {
    sentences.emplace_back("Nothing that was recorded accounts for that.");
  }
  std::erase(sentences, "");
  return join(sentences, " ");
}

std::string verdict_on(const RunFacts& run, size_t findings) {
  if (run.is_active() && run.state != "running") {
    return state_sentence(run);
  }
  const std::string outcome = fmt::format(
      "{} shows {}.", run.state == "succeeded" ? "The record of " + run.label : "Its record",
      findings == 0 ? "none of the known faults" : count_of(findings, "known fault"));
  return std::string(trim(state_sentence(run) + " " + outcome));
}

}  // namespace jobctl::explain
