#pragma once

#include <string>
#include <string_view>

#include "common/base/json_fwd.hpp"

namespace jobctl::imports {

// The sections in the output of `jobctl fingerprint --json` or `jobctl show --json`, with secrets
// hidden. Throws bad_input, which calls the file `name`.
Json read_fingerprint(std::string_view text, const std::string& name);

}  // namespace jobctl::imports
