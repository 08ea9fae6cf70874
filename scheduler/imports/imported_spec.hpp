#pragma once

#include "scheduler/imports/imported_run.hpp"

namespace jobctl::imports {

// The name, group, params, patterns and identity of an imported run. Throws bad_input.
config::PreparedRun describe_run(const LogImport& request);

}  // namespace jobctl::imports
