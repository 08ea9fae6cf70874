#pragma once

#include "scheduler/analysis/record_diff.hpp"
#include "scheduler/daemon/submission.hpp"

namespace jobctl::daemon {

struct Rerun {
  Submitted submitted;
  // From the original's fingerprint to what the new run will meet.
  std::vector<analysis::Difference> drift;
};

// Queues the run again with its recorded code, command and variables, changed by the overlay.
Rerun rerun(Daemon& daemon, SubmitRequest request, const std::string& reference,
            const config::Overlay& overlay);

// Such data comes from the record too, so what has become of its source does not matter.
bool is_stored(const snapshot::Manifest& manifest, const fs::path& data);

// Gives the caller's environment a run's recorded variables. Returns the names of those that it had
// set otherwise.
Strings restore_variables(Environment& environment, const Environment& recorded);

}  // namespace jobctl::daemon
