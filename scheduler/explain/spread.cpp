#include "scheduler/explain/spread.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "scheduler/analysis/statistics.hpp"

namespace jobctl::explain {
namespace {

Repeat as_repeat(const RunFacts& run) {
  return {run.id, run.seed, run.last_values, run.duration};
}

analysis::Sample sample_of(const RunFacts& run, const RunFacts& other, Repeats which,
                           const FigureOf& figure_of) {
  analysis::Sample sample;
  const auto add = [&](const Repeat& repeat) {
    if (const auto value = figure_of(repeat); value && std::isfinite(*value) &&
                                              repeat.id != other.id &&
                                              (which == Repeats::all || repeat.seed == run.seed)) {
      sample.add(*value);
    }
  };
  add(as_repeat(run));
  std::ranges::for_each(run.repeats, add);
  return sample;
}

// Student's t at 95% for the difference of two single values. With very few repeats it would call
// any gap noise, so it is capped.
double reach_in_deviations(size_t freedom) {
  constexpr double most = 4.5;
  return std::min(most, std::numbers::sqrt2 * (1.96 + 2.8 / static_cast<double>(freedom)));
}

}  // namespace

std::optional<Spread> spread_of(const RunFacts& a, const RunFacts& b, Repeats which,
                                const FigureOf& figure_of) {
  const auto in_a = figure_of(as_repeat(a));
  const auto in_b = figure_of(as_repeat(b));
  if (!in_a || !in_b) {
    return std::nullopt;
  }
  const bool are_repeats = std::ranges::count(a.repeats, b.id, &Repeat::id) > 0 &&
                           (which == Repeats::all || a.seed == b.seed);
  const analysis::Sample of_a = sample_of(a, b, which, figure_of);
  const analysis::Sample of_b =
      are_repeats ? analysis::Sample() : sample_of(b, a, which, figure_of);
  double squares = 0;
  size_t freedom = 0;
  size_t runs = 0;
  for (const analysis::Sample& sample : {of_a, of_b}) {
    if (const auto deviation = sample.deviation()) {
      squares += *deviation * *deviation * static_cast<double>(sample.size() - 1);
      freedom += sample.size() - 1;
      runs += sample.size();
    }
  }
  if (freedom == 0) {
    return std::nullopt;
  }
  const double deviation = std::sqrt(squares / static_cast<double>(freedom));
  const bool means_differ =
      analysis::welch_p_value(of_a, of_b).value_or(1) < analysis::significance_level;
  return Spread{
      deviation, runs,
      !means_differ && std::abs(*in_b - *in_a) <= reach_in_deviations(freedom) * deviation};
}

FigureOf last_value_of(const std::string& metric) {
  return [metric](const Repeat& repeat) {
    const auto found = repeat.last_values.find(metric);
    return found == repeat.last_values.end() ? std::nullopt : std::optional(found->second);
  };
}

}  // namespace jobctl::explain
