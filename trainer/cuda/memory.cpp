#include "trainer/cuda/memory.hpp"

#include "common/base/error.hpp"
#include "common/base/units.hpp"
#include "trainer/cuda/card.hpp"

namespace jobctl::trainer::card {

CardMemory::~CardMemory() {
  for (void* array : arrays_) {
    cudaFree(array);
  }
}

void* CardMemory::allocate_bytes(size_t bytes) {
  if (bytes == 0) {
    return nullptr;
  }
  void* array = nullptr;
  const cudaError_t status = cudaMalloc(&array, bytes);
  if (status == cudaErrorMemoryAllocation) {
    throw failure(
        "the card has no room for {} more after {}; it holds all the data and the model, so use "
        "less of either, a smaller --batch-size, or a card that nothing else uses",
        format_size(bytes), format_size(bytes_));
  }
  check(status, "take memory on the card");
  arrays_.push_back(array);
  bytes_ += bytes;
  return array;
}

int index_count(size_t rows, size_t columns) {
  constexpr size_t limit = 2'000'000'000;  // leaves room below 2^31 for a last, partial block
  if (columns != 0 && rows > limit / columns) {
    throw bad_input(
        "a layer has {} x {} values, and on a card at most {} are possible; use a smaller "
        "--batch-size or model",
        rows, columns, limit);
  }
  return static_cast<int>(rows * columns);
}

}  // namespace jobctl::trainer::card
