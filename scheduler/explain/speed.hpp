#pragma once

#include <optional>

#include "scheduler/explain/run_facts.hpp"

namespace jobctl::explain {

// Empty unless both runs have ended and have a duration.
std::optional<Speed> compare_speed(const RunFacts& a, const RunFacts& b);

// B's time over A's by the cards' peak figures; empty if one is not known.
std::optional<double> peak_ratio(const RunFacts& a, const RunFacts& b, bool with_tensor_cores);

}  // namespace jobctl::explain
