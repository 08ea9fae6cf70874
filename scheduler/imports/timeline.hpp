#pragma once

#include <optional>
#include <vector>

#include "scheduler/imports/lines.hpp"

namespace jobctl::imports {

// What the time stamps of a run's logs are good for.
struct Timeline {
  std::optional<Timestamp> first;  // both are set if the stamps span the job's work
  std::optional<Timestamp> last;
  bool dates_points = false;  // the lines with metrics have stamps of their own
};

// Drops stamps of another kind than the usual one, and gives those without a year or a day the
// latest date that is not after `today`.
Timeline settle_times(std::vector<Log>& logs, Timestamp today);

}  // namespace jobctl::imports
