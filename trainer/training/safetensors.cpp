#include "trainer/training/safetensors.hpp"

#include <cstring>
#include <map>

#include "common/base/error.hpp"
#include "common/base/json.hpp"
#include "common/base/sha256.hpp"
#include "trainer/model/bytes.hpp"

namespace jobctl::trainer {
namespace {

TensorFile decode_tensors(const Json& header, std::string_view data) {
  TensorFile file;
  std::map<size_t, Tensor> by_offset;
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") {
      entry.get_to(file.metadata);
      continue;
    }
    const auto [begin, end] = entry.at("data_offsets").get<std::pair<size_t, size_t>>();
    if (entry.at("dtype") != "F32" || begin >= end || (end - begin) % sizeof(float) != 0) {
      throw bad_input("the tensor '{}' is not of float32", name);
    }
    if (end > data.size()) {
      throw bad_input("it is truncated, in the tensor '{}'", name);
    }
    Tensor tensor{name, entry.at("shape"), std::vector<float>((end - begin) / sizeof(float))};
    std::memcpy(tensor.values.data(), data.data() + begin, end - begin);
    by_offset[begin] = std::move(tensor);
  }
  for (auto& [offset, tensor] : by_offset) {
    file.tensors.push_back(std::move(tensor));
  }
  return file;
}

}  // namespace

std::string encode_safetensors(const TensorFile& file) {
  Json header{{"__metadata__", file.metadata}};
  std::string data;
  for (const Tensor& tensor : file.tensors) {
    const size_t begin = data.size();
    data += bytes_of(tensor.values);
    header[tensor.name] = {
        {"dtype", "F32"}, {"shape", tensor.shape}, {"data_offsets", {begin, data.size()}}};
  }
  std::string text = dump_json(header);
  text.resize((text.size() + 7) / 8 * 8, ' ');  // aligns the values
  return std::string(bytes_of(std::vector<uint64_t>{text.size()})) + text + data;
}

TensorFile decode_safetensors(std::string_view bytes) {
  uint64_t length = 0;
  std::memcpy(&length, bytes.data(), std::min(bytes.size(), sizeof length));
  if (bytes.size() < sizeof length || length > bytes.size() - sizeof length) {
    throw bad_input("it is truncated, or not a safetensors file");
  }
  const auto header = try_parse_json(bytes.substr(sizeof length, length));
  if (!header || !header->is_object()) {
    throw bad_input("its header is not JSON");
  }
  try {
    return decode_tensors(*header, bytes.substr(sizeof length + length));
  } catch (const Json::exception&) {
    throw bad_input("its header is not that of a safetensors file");
  }
}

std::string hash_of(const std::vector<Tensor>& tensors) {
  Sha256 hash;
  for (const Tensor& tensor : tensors) {
    hash.update(bytes_of(tensor.values));
  }
  return hash.hex();
}

}  // namespace jobctl::trainer
