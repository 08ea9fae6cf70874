#pragma once

#include <vector>

#include "scheduler/explain/suspect.hpp"

namespace jobctl::explain {

// The parts of a record that these runs lack.
std::vector<Unknown> gaps_in_record(const std::vector<const RunFacts*>& runs);

// What else would help, given what is left to explain.
std::vector<Unknown> further_leads(const Pair& pair, bool results_are_explained);

}  // namespace jobctl::explain
