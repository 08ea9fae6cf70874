#pragma once

#include <cuda_runtime.h>

#include <array>
#include <cstdint>

#include "trainer/model/backend.hpp"

namespace jobctl::trainer::card {

// Divides numbers from 0 to 2^31 - 1 by a multiplication and a shift (Granlund and Montgomery). A
// card has no instruction for division, and takes about twenty.
class Divisor {
 public:
  struct Result {
    int quotient;
    int remainder;
  };

  explicit Divisor(int divisor) : divisor_(divisor) {
    while ((int64_t{1} << shift_) < divisor) {
      ++shift_;
    }
    const uint64_t excess = (uint64_t{1} << shift_) - divisor;
    factor_ = static_cast<uint32_t>((excess << 32U) / divisor + 1);
  }

  JOBCTL_ANY_DEVICE int value() const { return divisor_; }
  __device__ Result divide(int number) const {
    const auto bits = static_cast<uint32_t>(number);
    const auto quotient = static_cast<int>((__umulhi(bits, factor_) + bits) >> shift_);
    return {quotient, number - quotient * divisor_};
  }

 private:
  int divisor_;
  uint32_t factor_ = 0;
  uint32_t shift_ = 0;
};

__device__ inline bool is_index(int index, int count) {
  return static_cast<unsigned>(index) < static_cast<unsigned>(count);
}

// Like &&, without its branches.
template <class... Conditions>
__device__ bool all_hold(Conditions... conditions) {
  return (static_cast<int>(conditions) & ...) != 0;
}

// Consecutive ranges of rows, cut to those from 0 to `limit`.
struct Slices {
  int count;
  int limit;
  // Slice i starts at (first + i) * length / parts - origin.
  int length;
  int parts = 1;
  int first = 0;
  int origin = 0;

  static Slices of_length(int length, int limit) {
    return {(limit + length - 1) / length, limit, length};
  }
  // The worker's shards, for rows that hold these of its examples.
  static Slices of_shards(const Plan& plan, Range examples) {
    return {plan.own_shards.size(), examples.size(),
            plan.batch_size,        plan.shards,
            plan.own_shards.begin,  plan.own_examples().begin + examples.begin};
  }

  __device__ int start(int slice) const {
    const int64_t row = int64_t{first + slice} * length / parts - origin;
    if (row < 0) {
      return 0;
    }
    return row < limit ? static_cast<int>(row) : limit;
  }
};

// Neighbours that move in one access.
template <class T, int width>
struct alignas(sizeof(T) * width) Pack {
  std::array<T, width> values;

  __device__ T& operator[](int index) { return values[index]; }
  __device__ const T& operator[](int index) const { return values[index]; }
};

using Quad = Pack<float, 4>;

template <int width, class T>
__device__ Pack<T, width> load_pack(const T* from) {
  return *reinterpret_cast<const Pack<T, width>*>(from);
}

template <class T, int width>
__device__ void store_pack(T* to, const Pack<T, width>& pack) {
  *reinterpret_cast<Pack<T, width>*>(to) = pack;
}

template <class To, class From, int width>
__device__ Pack<To, width> convert_pack(const Pack<From, width>& from) {
  Pack<To, width> to;
#pragma unroll
  for (int i = 0; i < width; ++i) {
    to[i] = static_cast<To>(from[i]);
  }
  return to;
}

inline bool is_quad_aligned(const float* values) {
  return reinterpret_cast<uintptr_t>(values) % sizeof(Quad) == 0;
}

}  // namespace jobctl::trainer::card
