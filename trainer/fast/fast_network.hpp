#pragma once

#include "trainer/cuda/workbench.hpp"

namespace jobctl::trainer::card {

// With activations in bf16, products by cuDNN and cuBLAS, and the weights' master copy in float32.
Stages build_fast_network(Workbench& bench);

}  // namespace jobctl::trainer::card
