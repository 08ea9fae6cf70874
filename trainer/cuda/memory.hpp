#pragma once

#include <cstddef>
#include <vector>

namespace jobctl::trainer::card {

// Arrays on the current card, which all last as long as this object.
class CardMemory {
 public:
  CardMemory() = default;
  ~CardMemory();
  CardMemory(const CardMemory&) = delete;
  CardMemory& operator=(const CardMemory&) = delete;

  // Not initialized. Null if the count is 0.
  template <class T>
  T* allocate(size_t count) {
    return static_cast<T*>(allocate_bytes(count * sizeof(T)));
  }

 private:
  void* allocate_bytes(size_t bytes);

  std::vector<void*> arrays_;
  size_t bytes_ = 0;
};

// Kernels index with int, which is faster. Throws bad_input if the product is too large for that.
int index_count(size_t rows, size_t columns);

}  // namespace jobctl::trainer::card
