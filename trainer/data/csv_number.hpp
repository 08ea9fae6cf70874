#pragma once

#include <optional>
#include <string_view>

namespace jobctl::trainer {

// A number as a spreadsheet shows it: 1,234.5 or 1 234,5, a typographic minus, 12%, TRUE. The
// decimal mark is '.' or ','; the other may group thousands.
std::optional<double> parse_cell_number(std::string_view cell, char decimal_mark);

// With either mark.
inline bool is_cell_number(std::string_view cell) {
  return parse_cell_number(cell, '.') || parse_cell_number(cell, ',');
}

}  // namespace jobctl::trainer
