#pragma once

#include "scheduler/daemon/submission.hpp"
#include "scheduler/imports/imported_run.hpp"

namespace jobctl::imports {

// Makes a run of a job that did not go through jobctl. It is durable on return, and ends once the
// queue has read its logs. A request that repeats `token` gets the first one's run.
daemon::Submitted import_log(daemon::Daemon& served, const LogImport& request,
                             const std::string& token);

}  // namespace jobctl::imports
