#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/environment.hpp"

// The safetensors format, for float32: the header's length in 8 bytes, a JSON header, the values.
namespace jobctl::trainer {

struct Tensor {
  std::string name;
  std::vector<size_t> shape;
  std::vector<float> values;
};

struct TensorFile {
  StringMap metadata;
  std::vector<Tensor> tensors;  // in the order of their values
};

std::string encode_safetensors(const TensorFile& file);
// Throws bad_input with what is wrong, but not with the file's name.
TensorFile decode_safetensors(std::string_view bytes);

// The SHA-256 of the values, which is that of the file after its header.
std::string hash_of(const std::vector<Tensor>& tensors);

}  // namespace jobctl::trainer
