#pragma once

#include <optional>
#include <string>

#include "scheduler/explain/run_facts.hpp"

namespace jobctl::explain {

// The metrics of both runs that say what was computed, not how fast; the most telling first.
// `chosen` goes before them all, unless it is empty.
Strings result_metrics(const RunFacts& a, const RunFacts& b, const std::string& chosen);
// The one that follows training most closely; empty if there is no loss.
std::string training_loss(const RunFacts& run);
// By the runs' last values and point counts. Loading all of a run's curves would take too long.
Strings curves_to_load(const RunFacts& a, const RunFacts& b, const std::string& chosen);

bool is_same_number(double a, double b);

// The earliest among these metrics. Only steps that both runs report are compared.
std::optional<Divergence> first_divergence(const RunFacts& a, const RunFacts& b,
                                           const Strings& metrics);

// The usual number of steps from one point to the next; empty if there is no usual one.
std::optional<int64_t> stride_of(const Curve& curve);
std::optional<int64_t> first_non_finite_step(const Curve& curve);

}  // namespace jobctl::explain
