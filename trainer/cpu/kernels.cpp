#include "trainer/cpu/kernels.hpp"

#ifdef __x86_64__

#include <immintrin.h>

#include <algorithm>
#include <array>
#include <bit>

// Each instruction set gets its few primitives, then its own copy of the kernels. Only functions
// marked JOBCTL_VECTOR_CODE may use the set, so nothing else in the program comes to need it.

// GCC 12 takes the undefined vectors in its own intrinsics for mistakes.
#pragma GCC diagnostic ignored "-Wuninitialized"

// NOLINTBEGIN(portability-simd-intrinsics, readability-duplicate-include)
namespace jobctl::trainer {
namespace {

struct TileShape {
  int rows;
  int vectors;
};

namespace avx512 {

#define JOBCTL_VECTOR_CODE [[gnu::target("avx512f,fma,popcnt")]]

constexpr const char* set_name = "avx512";
constexpr int lanes = 16;
// Of 32 registers.
constexpr std::array<TileShape, 3> tile_shapes{{{6, 4}, {8, 2}, {10, 2}}};
using Floats = float __attribute__((vector_size(64)));
using Ints = int32_t __attribute__((vector_size(64)));

JOBCTL_VECTOR_CODE inline Floats broadcast(float value) {
  return _mm512_set1_ps(value);
}

JOBCTL_VECTOR_CODE inline Floats fused(Floats a, Floats b, Floats c) {
  return _mm512_fmadd_ps(a, b, c);
}

JOBCTL_VECTOR_CODE inline Floats load(const float* from, int count = lanes) {
  return count >= lanes ? _mm512_loadu_ps(from) : _mm512_maskz_loadu_ps((1U << count) - 1, from);
}

JOBCTL_VECTOR_CODE inline void store(float* to, Floats values, int count = lanes) {
  if (count >= lanes) {
    _mm512_storeu_ps(to, values);
  } else {
    _mm512_mask_storeu_ps(to, (1U << count) - 1, values);
  }
}

JOBCTL_VECTOR_CODE inline Ints load_bytes(const uint8_t* from) {
  return reinterpret_cast<Ints>(
      _mm512_cvtepu8_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
}

JOBCTL_VECTOR_CODE inline void store_bytes(uint8_t* to, Ints values) {
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to),
                   _mm512_cvtepi32_epi8(reinterpret_cast<__m512i>(values)));
}

// Stores the values that are not zero, and their offsets. Returns how many.
JOBCTL_VECTOR_CODE inline int store_non_zeros(float* to, uint32_t* offsets_to, Floats values,
                                              Ints offsets) {
  const __mmask16 chosen = _mm512_cmp_ps_mask(values, Floats{}, _CMP_NEQ_UQ);
  store(to, _mm512_maskz_compress_ps(chosen, values));
  _mm512_storeu_si512(offsets_to,
                      _mm512_maskz_compress_epi32(chosen, reinterpret_cast<__m512i>(offsets)));
  return __builtin_popcount(chosen);
}

#include "trainer/cpu/kernels_for_a_set.hpp"
#undef JOBCTL_VECTOR_CODE

}  // namespace avx512

namespace avx2 {

#define JOBCTL_VECTOR_CODE [[gnu::target("avx2,fma,popcnt")]]

constexpr const char* set_name = "avx2";
constexpr int lanes = 8;
// Of 16 registers.
constexpr std::array<TileShape, 3> tile_shapes{{{6, 2}, {5, 2}, {4, 2}}};
using Floats = float __attribute__((vector_size(32)));
using Ints = int32_t __attribute__((vector_size(32)));

JOBCTL_VECTOR_CODE inline Floats broadcast(float value) {
  return _mm256_set1_ps(value);
}

JOBCTL_VECTOR_CODE inline Floats fused(Floats a, Floats b, Floats c) {
  return _mm256_fmadd_ps(a, b, c);
}

JOBCTL_VECTOR_CODE inline __m256i first_lanes(int count) {
  return reinterpret_cast<__m256i>(Ints{0, 1, 2, 3, 4, 5, 6, 7} < count);
}

JOBCTL_VECTOR_CODE inline Floats load(const float* from, int count = lanes) {
  return count >= lanes ? _mm256_loadu_ps(from) : _mm256_maskload_ps(from, first_lanes(count));
}

JOBCTL_VECTOR_CODE inline void store(float* to, Floats values, int count = lanes) {
  if (count >= lanes) {
    _mm256_storeu_ps(to, values);
  } else {
    _mm256_maskstore_ps(to, first_lanes(count), values);
  }
}

JOBCTL_VECTOR_CODE inline Ints load_bytes(const uint8_t* from) {
  return reinterpret_cast<Ints>(_mm256_cvtepu8_epi32(_mm_loadu_si64(from)));
}

JOBCTL_VECTOR_CODE inline void store_bytes(uint8_t* to, Ints values) {
  const auto both = reinterpret_cast<__m256i>(values);
  const __m128i words =
      _mm_packus_epi32(_mm256_castsi256_si128(both), _mm256_extracti128_si256(both, 1));
  _mm_storeu_si64(to, _mm_packus_epi16(words, words));
}

// For each mask, the numbers of its lanes.
constexpr auto chosen_lanes = [] {
  std::array<std::array<uint8_t, lanes>, 1U << lanes> table{};
  for (unsigned mask = 0; mask < table.size(); ++mask) {
    size_t count = 0;
    for (unsigned left = mask; left != 0; left &= left - 1) {
      table[mask][count++] = std::countr_zero(left);
    }
  }
  return table;
}();

JOBCTL_VECTOR_CODE inline int store_non_zeros(float* to, uint32_t* offsets_to, Floats values,
                                              Ints offsets) {
  const int chosen = _mm256_movemask_ps(_mm256_cmp_ps(values, Floats{}, _CMP_NEQ_UQ));
  const auto order = reinterpret_cast<__m256i>(load_bytes(chosen_lanes[chosen].data()));
  store(to, _mm256_permutevar8x32_ps(values, order));
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(offsets_to),
                      _mm256_permutevar8x32_epi32(reinterpret_cast<__m256i>(offsets), order));
  return __builtin_popcount(chosen);
}

#include "trainer/cpu/kernels_for_a_set.hpp"
#undef JOBCTL_VECTOR_CODE

}  // namespace avx2
}  // namespace
}  // namespace jobctl::trainer
// NOLINTEND(portability-simd-intrinsics, readability-duplicate-include)

#endif

namespace jobctl::trainer {

std::vector<const Kernels*> usable_vector_kernels() {
  std::vector<const Kernels*> usable;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) {
    usable.push_back(&avx512::kernels);
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    usable.push_back(&avx2::kernels);
  }
#endif
  return usable;
}

}  // namespace jobctl::trainer
