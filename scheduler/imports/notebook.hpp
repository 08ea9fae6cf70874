#pragma once

#include "common/base/json_fwd.hpp"
#include "scheduler/imports/transcript.hpp"

namespace jobctl::imports {

// The outputs of an executed .ipynb, in the order of its cells. Throws bad_input if it has none.
Transcript read_notebook(const Json& notebook, const std::string& name);

}  // namespace jobctl::imports
