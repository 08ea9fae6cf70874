#include "scheduler/metrics/cells.hpp"

#include "common/base/text.hpp"
#include "scheduler/metrics/scan.hpp"

namespace jobctl::metrics {
namespace {

size_t border_length(std::string_view text) {
  if (text.starts_with("\xE2\x94") || text.starts_with("\xE2\x95")) {  // box drawing
    return 3;
  }
  return text.starts_with('|') ? 1 : 0;
}

size_t parting_length(std::string_view text, char parting) {
  if (parting == parted_by::gaps) {
    return text.starts_with("  ") || text[0] == '\t' ? 1 : border_length(text);
  }
  if (parting == parted_by::borders) {
    return border_length(text);
  }
  return text[0] == parting || (parting == parted_by::words && text[0] == '\t') ? 1 : 0;
}

// A quoted text or a list is one cell, whatever is in it.
size_t end_of_group(std::string_view line, size_t at) {
  const size_t close = is_among(line[at], "\"[")
                           ? line.substr(0, at + 128).find(line[at] == '[' ? ']' : '"', at + 1)
                           : nowhere;
  return close == nowhere ? at + 1 : close + 1;
}

std::string_view without_marks(std::string_view cell) {
  for (const std::string_view mark : {"\"", "**", "`"}) {
    if (cell.size() >= 2 * mark.size() && cell.starts_with(mark) && cell.ends_with(mark)) {
      return trim(cell.substr(mark.size(), cell.size() - 2 * mark.size()));
    }
  }
  return cell;
}

}  // namespace

void split_cells(std::string_view line, char parting, std::vector<std::string_view>& cells) {
  cells.clear();
  const bool keeps_empty = parting != parted_by::gaps && parting != parted_by::words;
  const bool is_framed = parting == parted_by::borders && border_length(trim(line)) > 0;
  if (is_framed) {
    line = trim(line);
    line = text_from(line, border_length(line));
  }
  for (size_t start = 0, at = 0; start < line.size() + (keeps_empty && !is_framed ? 1 : 0);) {
    const size_t length = at < line.size() ? parting_length(line.substr(at), parting) : 1;
    if (length == 0) {
      at = end_of_group(line, at);
      continue;
    }
    const std::string_view cell = trim(line.substr(start, at - start));
    if (keeps_empty || cell.find_first_not_of("-=+") != nowhere || cell == "-") {
      cells.push_back(without_marks(cell));
    }
    start = at += length;
  }
}

bool is_rule(std::string_view line) {
  for (size_t at = 0; at < line.size();) {
    const size_t length = is_among(line[at], " \t-=+:_") ? 1 : border_length(line.substr(at));
    if (length == 0) {
      return false;
    }
    at += length;
  }
  return true;
}

std::optional<Number> cell_number(std::string_view cell) {
  size_t end = 0;
  const auto number = read_quantity(cell, end);
  return end == cell.size() ? number : std::nullopt;
}

}  // namespace jobctl::metrics
