#pragma once

#include <string>
#include <vector>

#include "scheduler/analysis/rank.hpp"
#include "scheduler/store/database.hpp"
#include "scheduler/store/run_scope.hpp"

namespace jobctl::store {

// These rank like metrics, unless runs report one of that name.
inline bool is_own_figure(std::string_view name) {
  return name == "duration" || name == "cost";
}

// The runs as ranking needs them, in the order of submission.
std::vector<analysis::RunRecord> rank_records(Database& database, const std::string& metric,
                                              const RunScope& scope);

}  // namespace jobctl::store
