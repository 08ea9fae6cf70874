#include "trainer/data/synthetic.hpp"

#include "trainer/model/arithmetic.hpp"

namespace jobctl::trainer {

Examples synthetic_examples(Shape shape, int classes, uint64_t seed, size_t first, size_t count) {
  constexpr int patch = 4;  // a pattern is made of light and dark squares of this side
  constexpr uint64_t contrast = 40;
  const uint64_t patterns_key = random_bits(stream_key(seed, Stream::synthetic), 0);
  const uint64_t examples_key = random_bits(stream_key(seed, Stream::synthetic), 1);
  std::vector<int> square_at(shape.size());
  for (int at = 0; at < shape.size(); ++at) {
    const int pixel = at / shape.channels;
    const int square = pixel / shape.width / patch * shape.width + pixel % shape.width / patch;
    square_at[at] = square * shape.channels + at % shape.channels;
  }

  Examples examples;
  examples.bytes.reserve(count * shape.size());
  for (size_t index = first; index < first + count; ++index) {
    const uint64_t key = random_bits(examples_key, index);
    examples.labels.push_back(static_cast<int32_t>(key % classes));
    const uint64_t pattern = random_bits(patterns_key, examples.labels.back());
    for (int at = 0; at < shape.size(); ++at) {
      examples.bytes.push_back(random_bits(pattern, square_at[at]) % 2 * contrast +
                               random_bits(key, at) % (256 - contrast));
    }
  }
  return examples;
}

}  // namespace jobctl::trainer
