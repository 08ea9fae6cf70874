#include "scheduler/explain/clues.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "scheduler/explain/words.hpp"

namespace jobctl::explain {
namespace {

constexpr double nearly_as_heavy = 0.08;
constexpr size_t most_clues_shown = 8;

}  // namespace

void Clues::add(std::string name, std::string text, double on_results, double on_speed) {
  Clue clue{std::move(name), std::move(text), on_results, on_speed};
  if (clue.weight() > 0) {
    const auto place =
        std::ranges::upper_bound(clues_, clue.weight(), std::greater(), &Clue::weight);
    clues_.insert(place, std::move(clue));
  }
}

std::string Clues::names() const {
  Strings names;
  for (const Clue& clue : clues_) {
    if (clue.weight() >= clues_.front().weight() - nearly_as_heavy && !clue.name.empty() &&
        std::ranges::count(names, clue.name) == 0) {
      names.push_back(clue.name);
    }
  }
  return listing(names);
}

std::string Clues::lead() const {
  return clues_.empty() ? "" : clues_.front().text.substr(0, clues_.front().text.find('\n'));
}

Suspicion Clues::accuse(std::string cause, std::string summary, std::string advice) const {
  if (clues_.empty()) {
    return std::nullopt;
  }
  Suspect suspect{
      .cause = std::move(cause), .summary = std::move(summary), .advice = std::move(advice)};
  const bool has_good_clue = clues_.front().weight() >= weight::likely;
  size_t left_out = 0;
  for (const Clue& clue : clues_) {
    suspect.on_results = std::max(suspect.on_results, clue.on_results);
    suspect.on_speed = std::max(suspect.on_speed, clue.on_speed);
    if (has_good_clue && std::max(clue.on_results, clue.on_speed) <= weight::weak) {
      continue;
    }
    if (suspect.evidence.size() < most_clues_shown) {
      suspect.evidence.push_back(clue.text);
    } else {
      ++left_out;
    }
  }
  if (left_out > 0) {
    suspect.evidence.push_back(fmt::format("and {} more, which `jobctl diff` lists", left_out));
  }
  return suspect;
}

}  // namespace jobctl::explain
