#pragma once

#include <bit>
#include <string_view>
#include <vector>

namespace jobctl::trainer {

static_assert(std::endian::native == std::endian::little, "hashes and files are little-endian");

template <typename T>
std::string_view bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

}  // namespace jobctl::trainer
