#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace jobctl::store {

// Some runs, as a condition on their table and the value of its parameter 1.
struct RunScope {
  std::string condition;
  std::optional<std::string> argument;

  // Without a group, all runs but the experiments.
  static RunScope of_group(const std::optional<std::string>& group);
  // Also without the experiments.
  static RunScope of_keys(std::span<const int64_t> keys);
};

}  // namespace jobctl::store
