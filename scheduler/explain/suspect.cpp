#include "scheduler/explain/suspect.hpp"

#include <fmt/core.h>

namespace jobctl::explain {

double Pair::by_parting(double rounding, double at_start, double later) const {
  if (!divergence || divergence->kind == Parting::later) {
    return later;
  }
  return divergence->kind == Parting::rounding ? rounding : at_start;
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
