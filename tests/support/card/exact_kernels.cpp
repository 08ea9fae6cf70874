#include "tests/support/card/device.hpp"
// Only after it.
#include "trainer/cuda/exact/exact_network.cu"  // NOLINT(bugprone-suspicious-include)
