#pragma once

#include <string>

#include "scheduler/explain/suspect.hpp"

namespace jobctl::explain {

// The symptoms in a few sentences: how the results and the times differ.
std::string verdict_on(const Pair& pair, size_t findings);
std::string verdict_on(const RunFacts& run, size_t findings);

}  // namespace jobctl::explain
