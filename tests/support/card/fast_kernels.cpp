#include "tests/support/card/device.hpp"
// Only after it.
#include "trainer/fast/fast_network.cu"  // NOLINT(bugprone-suspicious-include)
