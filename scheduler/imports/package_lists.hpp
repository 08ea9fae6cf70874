#pragma once

#include <string>
#include <string_view>

#include "common/base/json_fwd.hpp"

namespace jobctl::imports {

// A fingerprint's `packages` section, from the output of `pip freeze`, `pip list`, `conda list` or
// `conda env export`. A package whose version the list does not give is {"unknown": why}. Throws
// bad_input with the line, in the file that is called `name`.
Json read_package_list(std::string_view text, const std::string& name);

}  // namespace jobctl::imports
