#pragma once

#include "trainer/cuda/workbench.hpp"

namespace jobctl::trainer::card {

// In float32 and the order of sums in docs/trainer.md, so with the CPU's bits.
Stages build_exact_network(Workbench& bench);

}  // namespace jobctl::trainer::card
