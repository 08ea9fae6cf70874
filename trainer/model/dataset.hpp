#pragma once

#include <cstdint>
#include <vector>

#include "trainer/model/model.hpp"

namespace jobctl::trainer {

// The values lie in `bytes` if the file had bytes, else in `floats`; the other is empty.
struct Examples {
  std::vector<uint8_t> bytes;
  std::vector<float> floats;
  std::vector<int32_t> labels;

  size_t count() const { return labels.size(); }
};

struct Dataset {
  Shape shape;
  int classes = 0;
  Examples train;
  Examples test;
  // For `standardize`: one of each for each channel, from the training examples.
  std::vector<float> mean;
  std::vector<float> scale;

  // Writes the shape.size() standardized values of one example.
  void load(const Examples& examples, size_t index, float* values) const;
};

}  // namespace jobctl::trainer
