#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "scheduler/store/run_values.hpp"
#include "scheduler/store/runs.hpp"

// What a table of runs asks: filters, an order and pages.
namespace jobctl::store {

struct RunSearch {
  RunFilter filter;
  // Each word is a part of the id, name or group, or a comparison such as lr<0.1.
  std::string words;
  std::optional<std::string> provider;
  // A member of a run, params.NAME or metrics.NAME. Runs without it come last.
  std::string sort = "submitted_at";
  bool is_descending = true;
  int64_t offset = 0;
};

struct FoundRuns {
  std::vector<RunRow> rows;
  int64_t total = 0;  // before the offset and the limit
};

// Throws bad_input for a word or a sort key that it cannot read.
FoundRuns search_runs(Database& database, RunValues& values, const RunSearch& search);

Strings param_names(Database& database, RunValues& values, const std::optional<std::string>& group);
Strings group_names(Database& database);
// Every state is there.
std::map<std::string, int64_t> count_by_state(Database& database);

}  // namespace jobctl::store
