#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scheduler/explain/project.hpp"
#include "scheduler/explain/run_facts.hpp"
#include "scheduler/explain/spread.hpp"

namespace jobctl::explain {

// Weights order the suspects; they are judgement, not measured probabilities.
namespace weight {
constexpr double proven = 0.95;  // the record shows the fault itself
constexpr double strong = 0.85;  // it differs, it is used, and the symptoms fit
constexpr double good = 0.75;
constexpr double fair = 0.65;
constexpr double likely = 0.6;  // the least that is called so
constexpr double open = 0.5;    // it fits, but nothing shows that it mattered
constexpr double weak = 0.35;
constexpr double faint = 0.2;  // shown only if there is nothing better
}  // namespace weight

// A rule's answer.
struct Suspect {
  std::string cause;
  double on_results = 0;
  double on_speed = 0;
  std::string summary;
  Strings evidence;
  std::string advice;
  bool is_fault = false;  // worth telling even if the runs show no gap
};
using Suspicion = std::optional<Suspect>;

// Two runs and their symptoms.
struct Pair {
  const RunFacts& a;  // NOLINT(*-avoid-const-or-ref-data-members)
  const RunFacts& b;  // NOLINT(*-avoid-const-or-ref-data-members)
  Project project;
  std::optional<bool> results_differ;  // empty without a metric in common
  std::optional<Divergence> divergence;
  std::optional<Gap> gap;
  std::optional<Spread> spread;            // of the gap's metric, over all repeats
  std::optional<Spread> same_seed_spread;  // over those that kept the seed
  std::optional<Speed> speed;

  bool parts_by_rounding() const { return divergence && divergence->kind == Parting::rounding; }
  // The weight that fits how the curves part. It is `later` also where they were not seen to, or
  // where training may have amplified rounding before the first point.
  double by_parting(double rounding, double at_start, double later) const;
  // On speed, of what could change anything: only a gap that a busy machine hardly makes is likely
  // its doing.
  double by_slowdown() const;
  // Null unless their speeds differ.
  const RunFacts* slower() const;
  const RunFacts& other_than(const RunFacts& run) const { return &run == &a ? b : a; }
  bool both_have(const std::string& section) const {
    return !a.section(section).is_null() && !b.section(section).is_null();
  }
};

// One run, and in a comparison the other. What both runs suffer from does not tell them apart.
struct Subject {
  const RunFacts& run;  // NOLINT(*-avoid-const-or-ref-data-members)
  const RunFacts* other = nullptr;

  // The line with such a message, unless the other run has one too.
  std::optional<std::string> own_line(std::initializer_list<std::string_view> fragments) const;
  // "B's log: LINE"
  std::string quote(const std::string& line) const;
};

}  // namespace jobctl::explain
