#include "trainer/data/csv_number.hpp"

#include <algorithm>

#include "common/base/text.hpp"

namespace jobctl::trainer {
namespace {

// False if the separators are not those of thousands.
bool remove_grouping(std::string& number, char decimal_mark) {
  const size_t begin = number.starts_with('-') ? 1 : 0;
  const std::string whole = number.substr(begin, number.find(decimal_mark) - begin);
  const size_t first = whole.find_first_of(".,' ");
  if (first == std::string::npos) {
    return true;
  }
  const auto groups = split(whole, whole[first]);
  if (first == 0 || first > 3 || whole[0] == '0' ||
      std::any_of(groups.begin() + 1, groups.end(), [](std::string_view group) {
        return group.size() != 3 || group.find_first_not_of("0123456789") != std::string::npos;
      })) {
    return false;
  }
  number.replace(begin, whole.size(), replace_all(whole, whole.substr(first, 1), ""));
  return true;
}

}  // namespace

std::optional<double> parse_cell_number(std::string_view cell, char decimal_mark) {
  if (decimal_mark == '.' || !contains(cell, ".")) {
    if (const auto plain = parse_double(cell)) {
      return plain;
    }
  }
  std::string number = replace_all(replace_all(to_lower(cell), "\u2212", "-"), "\u202f", " ");
  if (number == "true" || number == "false") {
    return number == "true" ? 1 : 0;
  }
  if (number.ends_with('%')) {
    // As an exponent, so that 12.3% is exactly 0.123.
    number = std::string(trim(number.substr(0, number.size() - 1))) + "e-2";
  }
  if (number.starts_with('+')) {
    number.erase(0, 1);
  }
  const char other_mark = decimal_mark == '.' ? ',' : '.';
  if (!remove_grouping(number, decimal_mark) || number.find(other_mark) != std::string::npos) {
    return std::nullopt;
  }
  std::ranges::replace(number, decimal_mark, '.');
  return parse_double(number);
}

}  // namespace jobctl::trainer
