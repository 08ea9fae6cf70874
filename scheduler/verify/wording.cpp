#include "scheduler/verify/wording.hpp"

#include <algorithm>
#include <cmath>

#include "common/base/units.hpp"
#include "scheduler/explain/words.hpp"

namespace jobctl::verify {
namespace {

using bisect::Outcome;
using explain::percent;

std::string listed(const Strings& items) {
  return explain::listing(items, 6);
}

std::string what_stays(const std::vector<Unswappable>& unswappable) {
  Strings texts;
  for (const Unswappable& each : unswappable) {
    texts.push_back(fmt::format("{} ({})", each.what, each.why));
  }
  if (texts.empty()) {
    return " The records show no other difference, so look at what they lack: other variables of "
           "the shell, files that the job reads without declaring them, the network, the "
           "machine's load.";
  }
  return fmt::format(" What differs and cannot be swapped: {}.", join(texts, "; "));
}

}  // namespace

bisect::Swaps all_that_run(const Inquest& inquest) {
  bisect::Swaps swaps;
  for (size_t i = 0; i < inquest.question.candidates; ++i) {
    if (std::ranges::count(inquest.decision.failing, i) == 0) {
      swaps.push_back(i);
    }
  }
  return swaps;
}

// With as many digits as it takes to tell A from B.
std::string Wording::value(double number) const {
  if (inquest_.question.is_time) {
    return number < 60 ? fmt::format("{:.3g}s", number) : format_duration(Seconds(number));
  }
  const auto shown = [](double each, int digits) { return fmt::format("{:.{}g}", each, digits); };
  int digits = 4;
  while (digits < 16 && shown(inquest_.question.a, digits) == shown(inquest_.question.b, digits)) {
    ++digits;
  }
  return shown(number, inquest_.question.a == inquest_.question.b ? 6 : digits + 1);
}

std::string Wording::values(const bisect::Swaps& swaps) const {
  std::vector<double> numbers;
  for (const Experiment* run : inquest_.runs_with(swaps)) {
    if (const auto number = inquest_.value_of(*run)) {
      numbers.push_back(*number);
    }
  }
  if (numbers.empty()) {
    return "nothing";
  }
  const auto [least, most] = std::ranges::minmax(numbers);
  return value(least) == value(most) ? value(least) : value(least) + " to " + value(most);
}

std::string Wording::gap() const {
  return fmt::format("the gap in {} ({} in A, {} in B)", inquest_.aim.metric,
                     value(inquest_.question.a), value(inquest_.question.b));
}

std::string Wording::whats(const bisect::Swaps& swaps) const {
  Strings texts;
  for (const size_t swap : swaps) {
    texts.push_back(inquest_.plan().candidates[swap].what);
  }
  return listed(texts);
}

std::string Wording::experiment(const bisect::Swaps& swaps) const {
  Strings ids;
  Strings results;
  for (const Experiment* run : inquest_.runs_with(swaps)) {
    ids.push_back(run->row.id);
    const auto number = inquest_.value_of(*run);
    const bool has_failed = run->row.state != core::State::succeeded;
    results.push_back(number ? value(*number)
                             : std::string(has_failed ? "failed" : "not reported"));
  }
  if (ids.empty()) {
    return "";
  }
  Strings keys;
  for (const size_t swap : swaps) {
    keys.push_back(inquest_.plan().candidates[swap].keys.front());
  }
  return fmt::format("A {}: {} {} ({} {})", swaps.empty() ? "again" : "with B's " + listed(keys),
                     inquest_.aim.metric, join(results, ", "), ids.size() > 1 ? "runs" : "run",
                     join(ids, ", "));
}

// Else each makes a part by itself, and the parts add up.
bool Wording::acts_only_together() const {
  return std::ranges::any_of(decision_.shares_alone,
                             [](const auto& share) { return !share || std::abs(*share) < 0.05; });
}

std::string Wording::summary_of_part(const bisect::Swaps& part) const {
  bisect::Swaps others;
  std::ranges::set_difference(decision_.causes, part, std::back_inserter(others));
  if (others.empty()) {
    return fmt::format(
        "The cause of {}the gap in {} is {}.",
        decision_.outcome == Outcome::partial ? percent(*decision_.share) + " of " : "",
        inquest_.aim.metric, whats(part));
  }
  if (acts_only_together()) {
    return fmt::format("Only together with {} does {} make {}.", whats(others), whats(part), gap());
  }
  double share = 0;
  for (size_t i = 0; i < decision_.causes.size(); ++i) {
    share += std::ranges::count(part, decision_.causes[i]) > 0 ? *decision_.shares_alone[i] : 0;
  }
  return fmt::format("Swapping in {} makes {} of {}.", whats(part), percent(share), gap());
}

std::string Wording::causes_found() const {
  const bisect::Swaps& causes = decision_.causes;
  if (decision_.scatters) {
    return fmt::format(
        "Swapping in {} makes {} vary from run to run, over {}. That covers {}; without it, A "
        "repeats exactly.",
        whats(causes), inquest_.aim.metric, values(causes), gap());
  }
  std::string text = fmt::format("Swapping in {} {} {}: A then gives {}.", whats(causes),
                                 decision_.outcome == Outcome::confirmed
                                     ? "reproduces"
                                     : fmt::format("makes {} of", percent(*decision_.share)),
                                 gap(), values(causes));
  Strings alone;
  for (size_t i = 0; i < decision_.shares_alone.size(); ++i) {
    const auto& share = decision_.shares_alone[i];
    alone.push_back(fmt::format("{} {}", inquest_.plan().candidates[causes[i]].keys.front(),
                                share ? "makes " + percent(*share) : "does not run"));
  }
  if (!alone.empty()) {
    text += fmt::format(
        " {} alone, {}.",
        acts_only_together() ? "They act together:" : "Each has a part:", listed(alone));
  }
  return text;
}

std::string Wording::failures() const {
  std::string text;
  for (const size_t swap : decision_.failing) {
    for (size_t i = 0; i < inquest_.counted.size(); ++i) {
      const bisect::Swaps& swaps = inquest_.swaps_of_counted[i];
      const auto value = inquest_.value_of(*inquest_.counted[i]);
      if (!swaps.empty() && swaps.back() == swap && !(value && std::isfinite(*value))) {
        text += fmt::format(
            " With {} the run gives no {} to compare, so that is untested; see `jobctl logs {}`.",
            whats({swap}), inquest_.aim.metric, inquest_.counted[i]->row.id);
        break;
      }
    }
  }
  return text;
}

std::string Wording::nothing_found() const {
  const bisect::Swaps all = all_that_run(inquest_);
  const std::string tried =
      all.empty() ? "nothing else can be taken from B"
                  : fmt::format("with {} from B it gives {}",
                                all.size() == 1 ? whats(all)
                                                : fmt::format("all {} differences", all.size()),
                                values(all));
  return fmt::format("Nothing that can be swapped explains {}: A's repeats give {}, and {}.", gap(),
                     values({}), tried);
}

std::string Wording::not_reproduced() const {
  const auto repeats = inquest_.runs_with({});
  const auto failed =
      std::ranges::find_if(repeats, [&](const auto* run) { return !inquest_.value_of(*run); });
  if (failed != repeats.end()) {
    const store::RunRow& row = (*failed)->row;
    return fmt::format(
        "A cannot be repeated, so nothing can be confirmed: run {0} gave no {1}{2}. See `jobctl "
        "logs {0}`; after `jobctl rm --group {3}` it is tried anew.",
        row.id, inquest_.aim.metric, row.reason.empty() ? "" : " (" + row.reason + ")", row.group);
  }
  const bool is_like_b = values({}) == value(inquest_.question.b);
  return fmt::format(
      "A does not reproduce itself, so no swap can confirm a cause of {}: its repeats give {}{}.",
      gap(), values({}),
      is_like_b ? ", as B did, so what has changed since A is the likely cause" : "");
}

std::string Wording::summary(const std::vector<Unswappable>& unswappable) const {
  const std::string narrowed =
      decision_.causes.empty() ? ""
                               : fmt::format(" So far it is down to {}.", whats(decision_.causes));
  switch (decision_.outcome) {
    case Outcome::open:
      return fmt::format("The experiments on {} are not finished.{}", gap(), narrowed);
    case Outcome::no_gap:
      return fmt::format("There is no gap to verify: {} is {} in A and {} in B.",
                         inquest_.aim.metric, value(inquest_.question.a),
                         value(inquest_.question.b));
    case Outcome::noise:
      return fmt::format(
          "Noise covers {}: with nothing changed, {} of A give {}, so another could well give B's "
          "value.",
          gap(), count_of(inquest_.runs_with({}).size(), "repeat"), values({}));
    case Outcome::confirmed:
      return causes_found() + failures();
    case Outcome::partial:
      return causes_found() + " Nothing that can be swapped explains the rest." + failures() +
             what_stays(unswappable);
    case Outcome::unexplained:
      return nothing_found() + failures() +
             (unswappable.empty() && !decision_.failing.empty() ? "" : what_stays(unswappable));
    case Outcome::unreproducible:
      return not_reproduced() + (unswappable.empty() ? "" : what_stays(unswappable));
    case Outcome::inconclusive:
      return fmt::format(
          "No cause of {} is confirmed: with {} A gives {}, which is too unsteady to tell. "
          "--repeats measures A's own spread better.",
          gap(), whats(decision_.causes), values(decision_.causes));
    case Outcome::out_of_runs:
      return fmt::format("No cause of {} is confirmed within {}.{} A higher --max-runs goes on.",
                         gap(), count_of(inquest_.question.most_runs, "run"), narrowed);
  }
  return "";
}

}  // namespace jobctl::verify
