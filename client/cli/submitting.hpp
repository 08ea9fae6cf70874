#pragma once

#include "client/cli/daemon_client.hpp"

// What a submit adds when its runs may go to another machine.
namespace jobctl::cli {

// Asks on stderr, and reads the answer from stdin.
bool user_agrees(const std::string& question);

// Posts a submit or a rerun. On a terminal it shows the upload's progress, and asks before a large
// one unless the request says `yes`.
Json post_with_upload(DaemonClient& client, const Strings& path, Json request);

// Says on stderr what the answer's runs can cost.
void tell_of_worst_case(const Json& answer);

}  // namespace jobctl::cli
