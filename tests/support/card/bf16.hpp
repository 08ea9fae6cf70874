#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace jobctl::stand_in {

inline float from_bf16(uint16_t bits) {
  return std::bit_cast<float>(uint32_t{bits} << 16U);
}

// To the nearest, ties to even.
inline uint16_t to_bf16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return std::isnan(value) ? 0x7fff : (bits + 0x7fff + (bits >> 16U & 1U)) >> 16U;
}

}  // namespace jobctl::stand_in
