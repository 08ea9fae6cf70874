#pragma once

#include "common/base/error.hpp"
#include "scheduler/store/runs.hpp"

namespace jobctl::daemon {

// The provider that a run shows if `jobctl import` has made it of a log.
constexpr std::string_view imported_provider = "imported";

inline void expect_to_be_repeatable(const store::RunRow& run) {
  if (run.command.empty()) {
    throw bad_input(
        "run {} was imported from a log, so its command and code are not known; run the job with "
        "`jobctl submit`",
        run.id);
  }
}

}  // namespace jobctl::daemon
