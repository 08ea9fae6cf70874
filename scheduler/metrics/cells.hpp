#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "scheduler/metrics/numbers.hpp"

// One line of a table, taken apart.
namespace jobctl::metrics {

// What parts the cells. With any other character, an empty cell keeps its place.
namespace parted_by {
constexpr char gaps = '\0';  // two spaces, a tab or a border
constexpr char words = ' ';
constexpr char borders = '|';  // also those of box drawing
}  // namespace parted_by

void split_cells(std::string_view line, char parting, std::vector<std::string_view>& cells);

// Whether the line is nothing but a border, such as "|---|:-:|" or "├──┼──┤".
bool is_rule(std::string_view line);

std::optional<Number> cell_number(std::string_view cell);

}  // namespace jobctl::metrics
