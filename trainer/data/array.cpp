#include "trainer/data/array.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "common/base/error.hpp"
#include "common/base/text.hpp"

namespace jobctl::trainer {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view npy_magic = "\x93NUMPY";

struct ArrayHeader {
  size_t length = 0;
  std::vector<size_t> dimensions;
  char kind = 'u';  // as in NumPy: u, i, f or b
  size_t value_size = 1;
  bool is_big_endian = false;
  bool is_column_major = false;
};

uint64_t unsigned_from(std::string_view bytes, bool is_big_endian) {
  uint64_t value = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    value = value << 8U | static_cast<uint8_t>(bytes[is_big_endian ? i : bytes.size() - 1 - i]);
  }
  return value;
}

float from_half_precision(uint64_t bits) {
  const auto exponent = static_cast<int>(bits >> 10U & 31U);
  const auto fraction = static_cast<float>(bits & 1023U);
  const float size =
      exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 31) {
    return NAN;
  }
  return bits >> 15U == 0 ? size : -size;
}

float decode_value(std::string_view bytes, const ArrayHeader& header) {
  const uint64_t bits = unsigned_from(bytes, header.is_big_endian);
  if (header.kind == 'i') {
    const size_t unused = 64 - 8 * bytes.size();
    return static_cast<float>(static_cast<int64_t>(bits << unused) >> unused);
  }
  if (header.kind != 'f') {
    return static_cast<float>(bits);
  }
  if (bytes.size() == 2) {
    return from_half_precision(bits);
  }
  return bytes.size() == 4 ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                           : static_cast<float>(std::bit_cast<double>(bits));
}

std::string_view header_part(std::string_view content, size_t offset, size_t length,
                             const std::string& source) {
  if (content.size() < offset + length) {
    throw bad_input("{}: truncated at byte {}, inside the header; copy or download the file again",
                    source, content.size());
  }
  return content.substr(offset, length);
}

ArrayHeader parse_idx_header(std::string_view content, const std::string& source) {
  static const std::map<char, std::pair<char, size_t>> types{{0x08, {'u', 1}}, {0x09, {'i', 1}},
                                                             {0x0b, {'i', 2}}, {0x0c, {'i', 4}},
                                                             {0x0d, {'f', 4}}, {0x0e, {'f', 8}}};
  const std::string_view start = header_part(content, 0, 4, source);
  const auto type = types.find(start[2]);
  if (type == types.end()) {
    throw bad_input("{}: byte 2 is {:#04x}, which is no IDX value type; the file is damaged",
                    source, static_cast<uint8_t>(start[2]));
  }
  ArrayHeader header{.length = 4,
                     .kind = type->second.first,
                     .value_size = type->second.second,
                     .is_big_endian = true};
  for (int left = static_cast<uint8_t>(start[3]); left > 0; --left, header.length += 4) {
    header.dimensions.push_back(
        unsigned_from(header_part(content, header.length, 4, source), true));
  }
  return header;
}

// What follows 'key': in the header's Python dict, up to one of `ends`.
std::string_view npy_entry(std::string_view dict, std::string_view key, std::string_view ends,
                           const std::string& source) {
  const size_t colon = dict.find(':', dict.find(key));
  if (colon == std::string_view::npos) {
    throw bad_input("{}: the NPY header has no '{}'; the file is damaged", source, key);
  }
  const std::string_view rest = dict.substr(colon + 1);
  return trim(rest.substr(0, rest.find_first_of(ends)));
}

ArrayHeader parse_npy_header(std::string_view content, const std::string& source) {
  const size_t length_size = header_part(content, 6, 2, source)[0] == 1 ? 2 : 4;
  const size_t dict_size = unsigned_from(header_part(content, 8, length_size, source), false);
  const std::string_view dict = header_part(content, 8 + length_size, dict_size, source);

  const std::string_view type = npy_entry(dict, "descr", ",}", source);  // such as '<f4'
  const Strings known{"b1", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8"};
  if (type.size() != 5 || std::ranges::find(known, type.substr(2, 2)) == known.end()) {
    throw bad_input(
        "{}: the values are of type {}, not plain numbers; save them with "
        ".astype('float32'), and labels as whole numbers",
        source, type);
  }
  ArrayHeader header{.length = 8 + length_size + dict_size,
                     .kind = type[2],
                     .value_size = static_cast<size_t>(type[3] - '0'),
                     .is_big_endian = type[1] == '>',
                     .is_column_major = npy_entry(dict, "fortran_order", ",}", source) == "True"};
  const std::string_view shape = npy_entry(dict, "shape", ")", source);
  const std::string sizes = replace_all(replace_all(shape, "(", ""), "L", "");  // Python 2's 28L
  for (const std::string_view piece : split(sizes, ',')) {
    if (trim(piece).empty()) {
      continue;
    }
    const int64_t size = parse_integer(trim(piece)).value_or(-1);
    if (size < 0) {
      throw bad_input("{}: the NPY header has a bad shape, {}); the file is damaged", source,
                      shape);
    }
    header.dimensions.push_back(size);
  }
  return header;
}

void check_size(const ArrayHeader& header, size_t file_size, const std::string& source) {
  if (header.dimensions.empty() || std::ranges::count(header.dimensions, 0) > 0) {
    throw bad_input("{}: the array has no examples, or they have no values", source);
  }
  size_t promised = header.value_size;
  for (const size_t dimension : header.dimensions) {
    if (dimension > INT32_MAX || __builtin_mul_overflow(promised, dimension, &promised)) {
      throw bad_input("{}: the header gives an impossible size; the file is damaged", source);
    }
  }
  const size_t present = file_size - header.length;
  const size_t count = header.dimensions.front();
  if (present < promised) {
    throw bad_input(
        "{}: truncated at byte {}, in example {} of {}; copy or download the file again", source,
        file_size, present / (promised / count) + 1, count);
  }
  if (present > promised) {
    throw bad_input("{}: the header's {} end at byte {}, but the file has {} more; it is damaged",
                    source, count_of(count, "example"), header.length + promised,
                    count_of(present - promised, "byte"));
  }
}

template <typename T>
void make_row_major(std::vector<T>& values, const std::vector<size_t>& dimensions) {
  const std::vector<T> column_major = values;
  for (size_t from = 0; from < values.size(); ++from) {
    size_t to = 0;
    size_t rest = from;
    for (const size_t dimension : dimensions) {
      to = to * dimension + rest % dimension;
      rest /= dimension;
    }
    values[to] = column_major[from];
  }
}

}  // namespace

std::optional<Array> parse_array(std::string_view content, const std::string& source) {
  const bool is_npy = content.starts_with(npy_magic);
  if (!is_npy && !content.starts_with("\0\0"sv)) {
    return std::nullopt;
  }
  const ArrayHeader header =
      is_npy ? parse_npy_header(content, source) : parse_idx_header(content, source);
  check_size(header, content.size(), source);
  content.remove_prefix(header.length);

  Array array{.dimensions = header.dimensions};
  if (header.value_size == 1 && header.kind != 'i') {
    array.bytes.assign(content.begin(), content.end());
  } else {
    array.floats.reserve(content.size() / header.value_size);
    for (size_t at = 0; at < content.size(); at += header.value_size) {
      array.floats.push_back(decode_value(content.substr(at, header.value_size), header));
    }
  }
  if (header.is_column_major) {
    make_row_major(array.bytes, array.dimensions);
    make_row_major(array.floats, array.dimensions);
  }
  const auto odd = std::ranges::find_if(array.floats, [](float x) { return !std::isfinite(x); });
  if (odd != array.floats.end()) {
    const size_t at = odd - array.floats.begin();
    throw bad_input(
        "{}: example {}, value {}: not a finite float32; fill it in or drop the example", source,
        at / array.example_size() + 1, at % array.example_size() + 1);
  }
  return array;
}

}  // namespace jobctl::trainer
