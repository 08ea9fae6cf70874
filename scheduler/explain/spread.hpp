#pragma once

#include <functional>
#include <optional>

#include "scheduler/explain/run_facts.hpp"

namespace jobctl::explain {

// How much a figure varies among the repeats of the two runs.
struct Spread {
  double deviation = 0;
  size_t runs = 0;
  bool covers_gap = false;  // two repeats can well be as far apart as A and B
};

enum class Repeats { all, of_same_seed };
using FigureOf = std::function<std::optional<double>(const Repeat&)>;

// Empty if there are too few repeats. The gap that is being judged has no part in the spread.
std::optional<Spread> spread_of(const RunFacts& a, const RunFacts& b, Repeats which,
                                const FigureOf& figure_of);
FigureOf last_value_of(const std::string& metric);

}  // namespace jobctl::explain
