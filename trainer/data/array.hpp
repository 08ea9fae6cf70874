#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace jobctl::trainer {

// The content of an IDX or NPY file, in row-major order. The first dimension counts the examples.
struct Array {
  std::vector<size_t> dimensions;
  std::vector<uint8_t> bytes;  // if the file has unsigned bytes
  std::vector<float> floats;   // else; all are finite

  size_t count() const { return dimensions.front(); }
  size_t example_size() const { return (bytes.size() + floats.size()) / count(); }
  float at(size_t index) const {
    return bytes.empty() ? floats[index] : static_cast<float>(bytes[index]);
  }
};

// Nothing if the content is of neither format; bad_input if it is damaged. `source` names it.
std::optional<Array> parse_array(std::string_view content, const std::string& source);

}  // namespace jobctl::trainer
