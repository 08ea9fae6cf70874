#pragma once

#include "scheduler/explain/explanation.hpp"
#include "scheduler/verify/inquest.hpp"

namespace jobctl::verify {

// Puts what the experiments have shown into the explanation: confirmed causes first, and refuted
// ones gone. Returns the answer's `verification`.
Json report(daemon::Daemon& served, const Inquest& inquest, explain::Explanation& explanation);

}  // namespace jobctl::verify
