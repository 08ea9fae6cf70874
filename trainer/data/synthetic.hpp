#pragma once

#include "trainer/model/dataset.hpp"

namespace jobctl::trainer {

// Noisy images of bytes, each of which shows its class's pattern faintly. Integer arithmetic on
// the seed makes them, so they are the same everywhere. They are examples `first` and on of an
// endless series.
Examples synthetic_examples(Shape shape, int classes, uint64_t seed, size_t first, size_t count);

}  // namespace jobctl::trainer
