#include "trainer/model/dataset.hpp"

#include "trainer/model/arithmetic.hpp"

namespace jobctl::trainer {
namespace {

template <typename Stored>
void load_values(const Dataset& data, const Stored* stored, float* values) {
  const int size = data.shape.size();
  const int channels = data.shape.channels;
  for (int channel = 0; channel < channels; ++channel) {
    const float mean = data.mean[channel];
    const float scale = data.scale[channel];
    for (int at = channel; at < size; at += channels) {
      values[at] = standardize(static_cast<float>(stored[at]), mean, scale);
    }
  }
}

}  // namespace

void Dataset::load(const Examples& examples, size_t index, float* values) const {
  if (examples.bytes.empty()) {
    load_values(*this, &examples.floats[index * shape.size()], values);
  } else {
    load_values(*this, &examples.bytes[index * shape.size()], values);
  }
}

}  // namespace jobctl::trainer
