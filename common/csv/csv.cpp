#include "common/csv/csv.hpp"

#include <algorithm>
#include <set>

#include "common/base/json_values.hpp"

namespace jobctl::csv {
namespace {

// Where the decimal mark is a comma, a spreadsheet splits at semicolons and misses our quotes, so a
// cell can begin in the middle of a field.
std::string without_formulas(std::string_view text) {
  std::string safe;
  bool may_begin_cell = true;
  for (const char c : text) {
    const std::string_view letter(&c, 1);
    if (may_begin_cell && contains(safe.empty() ? "=+-@\t\r" : "=+-@", letter)) {
      safe += '\'';
    }
    safe += c;
    may_begin_cell = contains(";\t\r\n", letter) || (may_begin_cell && contains(" \"", letter));
  }
  return safe;
}

std::string csv_field(std::string text) {
  if (!parse_double(text)) {
    text = without_formulas(text);
  }
  if (text.find_first_of(",\"\r\n") == std::string::npos) {
    return text;
  }
  return '"' + replace_all(text, "\"", "\"\"") + '"';
}

std::string cell_of(const Json& value) {
  if (value.is_null()) {
    return "";
  }
  return value.is_string() ? value.get<std::string>() : dump_json(value);
}

}  // namespace

std::string line(const Strings& cells) {
  Strings fields;
  std::ranges::transform(cells, std::back_inserter(fields), csv_field);
  return join(fields, ",") + "\n";
}

std::string of_ranking(const Json& ranking) {
  std::set<std::string> params;
  for (const Json& row : ranking.at("rows")) {
    for (const auto& param : row.at("params").items()) {
      params.insert(param.key());
    }
  }
  const Strings plain{"rank", "name", "by", "n", "mean", "std", "tied_with_best"};
  Strings headings = plain;
  headings.insert(headings.end(), {"ci95_low", "ci95_high", "runs", "warnings"});
  for (const std::string& param : params) {
    headings.push_back("params." + param);
  }
  std::string text = line(headings);
  for (const Json& row : ranking.at("rows")) {
    Strings cells;
    for (const std::string& key : plain) {
      cells.push_back(cell_of(member(row, key)));
    }
    const Json interval =
        row.at("ci95").is_array() ? row.at("ci95") : Json::array({nullptr, nullptr});
    cells.insert(cells.end(), {cell_of(interval[0]), cell_of(interval[1]),
                               join(row.at("runs").get<Strings>(), " "),
                               join(row.at("warnings").get<Strings>(), "; ")});
    for (const std::string& param : params) {
      cells.push_back(cell_of(member(row.at("params"), param)));
    }
    text += line(cells);
  }
  return text;
}

}  // namespace jobctl::csv
