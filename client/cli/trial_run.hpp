#pragma once

#include "client/cli/daemon_client.hpp"

namespace jobctl::cli {

// Waits for the run to end, and says on stderr what holds it up. False if the deadline came first.
bool await_with_reasons(DaemonClient& client, const std::string& id,
                        SteadyClock::time_point deadline);

// Runs a job of a few seconds on the provider, and gives a finding for each thing that had to make
// the way there and back.
Json findings_of_trial_run(DaemonClient& client, const std::string& provider,
                           const std::optional<std::string>& gpus);

}  // namespace jobctl::cli
