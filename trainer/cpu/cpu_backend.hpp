#pragma once

#include "trainer/model/backend.hpp"

namespace jobctl::trainer {

// The kernel sets that this processor can run, fastest first. The last is "scalar".
std::vector<std::string> usable_kernels();

// Throws bad_input if the processor lacks the plan's kernels.
std::unique_ptr<Backend> make_cpu_backend(const Plan& plan);

}  // namespace jobctl::trainer
