#pragma once

#include <string>
#include <vector>

#include "scheduler/imports/lines.hpp"

namespace jobctl::imports {

struct Rank {
  std::string label;  // what the log calls it; empty if nothing
  std::vector<const Line*> lines;
};

struct Ranks {
  std::vector<Rank> workers;  // the chief first; never empty
  std::vector<const Line*> of_parameter_servers;
};

// Lines of no worker, and those of the service and of evaluators, go with the chief's.
Ranks split_by_worker(const Log& log);

}  // namespace jobctl::imports
