#pragma once

#include "scheduler/daemon/home.hpp"
#include "scheduler/explain/run_facts.hpp"

// The facts of a run that lie in files.
namespace jobctl::inquiry {

// Of the latest attempt: about so many bytes from each end of the log, shared among its nodes.
explain::LogExcerpt read_log(const daemon::Home& home, const store::RunRow& row, int nodes,
                             size_t bytes);

void add_project_files(const daemon::Home& home, const store::RunRow& row,
                       const store::RunSpec& spec, explain::RunFacts& facts);

}  // namespace jobctl::inquiry
