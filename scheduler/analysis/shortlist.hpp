#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "scheduler/analysis/goal.hpp"
#include "scheduler/analysis/statistics.hpp"

namespace jobctl::analysis {

// What decides a run's row, in few bytes.
struct RunScore {
  int64_t run = 0;
  uint64_t configuration = 0;   // a hash
  std::optional<double> value;  // empty if it is unranked
};

// The runs whose records the first rows of a ranking need, and the samples of the other rows.
struct Shortlist {
  std::vector<int64_t> runs;
  std::vector<Sample> further_rows;
};

// `scores` are in the order of submission.
Shortlist make_shortlist(std::span<const RunScore> scores, size_t rows, Goal goal);

}  // namespace jobctl::analysis
