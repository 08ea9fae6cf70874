#include "scheduler/explain/suspect.hpp"

#include <fmt/core.h>

namespace jobctl::explain {

double Pair::by_parting(double rounding, double at_start, double later) const {
  constexpr int64_t steps_to_amplify = 50;
  if (parts_by_rounding()) {
    return rounding;
  }
  const bool is_early =
      divergence && divergence->kind == Parting::at_start && divergence->step < steps_to_amplify;
  return is_early ? at_start : later;
}

double Pair::by_slowdown() const {
  const RunFacts* slow = slower();
  if (slow == nullptr) {
    return 0;
  }
  const RunFacts& fast = other_than(*slow);
  const auto doubles = [](std::optional<double> from, std::optional<double> to, double least) {
    return from && to && *to >= 2 * *from && *to - *from >= least;
  };
  const bool is_large =
      doubles(fast.duration, slow->duration, 5) ||
      doubles(number_at(fast.usage, {"cpu_seconds"}), number_at(slow->usage, {"cpu_seconds"}), 0.5);
  return is_large ? weight::likely : weight::weak;
}

const RunFacts* Pair::slower() const {
  if (!speed || !speed->differs) {
    return nullptr;
  }
  return speed->ratio > 1 ? &b : &a;
}

std::optional<std::string> Subject::own_line(
    std::initializer_list<std::string_view> fragments) const {
  auto line = run.log.line_with(fragments);
  return line && other != nullptr && other->log.line_with(fragments) ? std::nullopt : line;
}

std::string Subject::quote(const std::string& line) const {
  return fmt::format("{}'s log: {}", run.label, line);
}

}  // namespace jobctl::explain
