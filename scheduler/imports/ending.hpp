#pragma once

#include <string>

#include "common/record/events.hpp"
#include "scheduler/imports/ranks.hpp"

namespace jobctl::imports {

struct Ending {
  record::Outcome outcome = record::Outcome::succeeded;
  std::string reason;
  const Line* line = nullptr;  // the one that says so
};

// A traceback with no report after it is a failure, and so is the last word of Slurm or of a
// cloud's service. A log that just stops counts as a success.
Ending ending_of(const Rank& rank);

}  // namespace jobctl::imports
