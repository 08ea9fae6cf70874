#pragma once

#include "common/base/json_fwd.hpp"

namespace jobctl::cli {

// The answer of the route `explain`, for a reader.
void print_explanation(const Json& explanation);

}  // namespace jobctl::cli
