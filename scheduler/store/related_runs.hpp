#pragma once

#include <string>
#include <vector>

#include "scheduler/store/runs.hpp"

namespace jobctl::store {

// These give the newest so many that succeeded on the run's provider, the newest first.
std::vector<RunKey> runs_of_same_configuration(Database& database, RunKey run, int most);
std::vector<RunKey> runs_in_group_on(Database& database, const std::string& group,
                                     const std::string& provider, int most);

}  // namespace jobctl::store
