#pragma once

#include <string>

#include "scheduler/explain/explanation.hpp"
#include "scheduler/explain/run_facts.hpp"

namespace jobctl::explain {

// Why two runs differ. `metric` is the result in question, "duration", or empty for the most
// telling.
Explanation explain_pair(const RunFacts& a, const RunFacts& b, const std::string& metric,
                         const analysis::ContentLoader& load);

// What is wrong with one.
Explanation explain_run(const RunFacts& run);

// The part of that which needs only the log, and which cannot wait for the run's end.
std::vector<Finding> faults_of_workers(const RunFacts& run);

}  // namespace jobctl::explain
