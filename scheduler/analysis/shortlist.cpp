#include "scheduler/analysis/shortlist.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace jobctl::analysis {
namespace {

// Numbers the configurations as they come, by open addressing.
class RowNumbers {
 public:
  explicit RowNumbers(size_t most) : slots_(std::bit_ceil(2 * most + 1)) {}

  size_t of(uint64_t configuration) {
    for (uint64_t probe = configuration;; ++probe) {
      uint32_t& slot = slots_[probe & (slots_.size() - 1)];
      if (slot == 0) {
        configurations_.push_back(configuration);
        slot = static_cast<uint32_t>(configurations_.size());
      }
      if (configurations_[slot - 1] == configuration) {
        return slot - 1;
      }
    }
  }

 private:
  std::vector<uint32_t> slots_;  // a number plus one
  std::vector<uint64_t> configurations_;
};

std::vector<bool> mark_best(const std::vector<Sample>& samples, size_t rows, Goal goal) {
  std::vector<size_t> order(samples.size());
  std::iota(order.begin(), order.end(), 0);
  const auto best = std::span(order).first(std::min(rows, order.size()));
  const double sign = goal == Goal::max ? -1 : 1;
  std::ranges::nth_element(order, order.begin() + std::ssize(best), {},
                           [&](size_t row) { return std::pair(sign * samples[row].mean(), row); });
  std::vector<bool> is_best(samples.size());
  for (const size_t row : best) {
    is_best[row] = true;
  }
  return is_best;
}

}  // namespace

Shortlist make_shortlist(std::span<const RunScore> scores, size_t rows, Goal goal) {
  RowNumbers numbers(scores.size());
  std::vector<Sample> samples;
  samples.reserve(scores.size());
  for (const RunScore& score : scores) {
    if (score.value) {
      const size_t row = numbers.of(score.configuration);
      (row == samples.size() ? samples.emplace_back() : samples[row]).add(*score.value);
    }
  }
  const std::vector<bool> is_best = mark_best(samples, rows, goal);
  Shortlist shortlist;
  for (const RunScore& score : scores) {
    if (!score.value || is_best[numbers.of(score.configuration)]) {
      shortlist.runs.push_back(score.run);
    }
  }
  size_t kept = 0;
  for (size_t row = 0; row < samples.size(); ++row) {
    if (!is_best[row]) {
      samples[kept++] = samples[row];
    }
  }
  samples.resize(kept);
  shortlist.further_rows = std::move(samples);
  return shortlist;
}

}  // namespace jobctl::analysis
