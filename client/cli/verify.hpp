#pragma once

#include <vector>

#include "client/cli/daemon_client.hpp"

// `explain A B --verify`
namespace jobctl::cli {

std::vector<Option> with_verify_options(std::vector<Option> options);

// Whether to verify. Throws bad_input for an option that needs --verify without it.
bool wants_verification(const Arguments& arguments);
// Says what it takes, runs the experiments, and returns the explanation with what they showed.
Json verify(DaemonClient& client, const Arguments& arguments);

// What an explanation's verdict and findings leave unsaid of its `verification`.
void print_verification(const Json& explanation, const Arguments& arguments);

}  // namespace jobctl::cli
