#include "scheduler/imports/html_tables.hpp"

#include <array>
#include <utility>

#include "common/base/text.hpp"

namespace jobctl::imports {
namespace {

std::string cell_text(std::string text) {
  constexpr auto replacements =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"\n", " "},
                                                                    {"|", "/"},
                                                                    {"&nbsp;", " "},
                                                                    {"&lt;", "<"},
                                                                    {"&gt;", ">"},
                                                                    {"&quot;", "\""},
                                                                    {"&#x27;", "'"},
                                                                    {"&amp;", "&"}});
  for (const auto& [from, to] : replacements) {
    text = replace_all(text, from, to);
  }
  return std::string(trim(text));
}

}  // namespace

// What notebooks hold is no XML: tags stay open, and attributes go without quotes.
std::string tables_as_text(std::string_view html) {
  std::string text;
  std::string cell;
  bool in_cell = false;
  std::string row;
  for (const std::string_view piece : split(html, '<')) {
    const size_t close = piece.find('>');
    if (close == std::string_view::npos) {
      continue;
    }
    const std::string tag = to_lower(piece.substr(0, piece.find_first_of(" \t\n>")));
    const bool opens_cell = tag == "td" || tag == "th";
    const bool ends_row = tag == "tr" || tag == "/tr" || tag == "/table";
    if (in_cell && (opens_cell || ends_row || tag == "/td" || tag == "/th")) {
      row += " " + cell_text(std::exchange(cell, "")) + " |";
      in_cell = false;
    }
    if (ends_row && !row.empty()) {
      text += "|" + std::exchange(row, "") + "\n";
    }
    in_cell = in_cell || opens_cell;
    if (in_cell) {
      cell += piece.substr(close + 1);
    }
  }
  return text;
}

}  // namespace jobctl::imports
