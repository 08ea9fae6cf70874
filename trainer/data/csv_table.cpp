#include "trainer/data/csv_table.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "common/base/error.hpp"
#include "trainer/data/csv_number.hpp"
#include "trainer/data/csv_rows.hpp"

namespace jobctl::trainer {
namespace {

// The surest first.
const Strings& label_names() {
  static const Strings names{"label", "labels", "target", "class", "species", "category", "y"};
  return names;
}

bool is_label_name(std::string_view name) {
  return std::ranges::count(label_names(), to_lower(name)) > 0;
}

// As pandas, R and Kaggle head a column of row numbers.
bool is_row_number_name(std::string_view name) {
  const std::string lower = to_lower(name);
  return lower.empty() || lower == "id" || lower == "index" || lower == "#" ||
         lower == "unnamed: 0";
}

// Words stand above most of the numbers, or it is pandas's 0,1,2,...
bool is_header_of(const Strings& first, const Strings& second) {
  size_t numbers = 0;
  size_t named = 0;
  size_t counting = 0;
  bool names_label = false;
  const size_t skipped = first[0].empty() ? 1 : 0;
  for (size_t column = 0; column < std::min(first.size(), second.size()); ++column) {
    const bool is_number = is_cell_number(second[column]);
    const bool says_yes = to_lower(first[column]) == "y" &&
                          (to_lower(second[column]) == "y" || to_lower(second[column]) == "n");
    names_label = names_label || (is_label_name(first[column]) && !says_yes);
    numbers += is_number ? 1 : 0;
    named += is_number && !is_cell_number(first[column]) ? 1 : 0;
    counting += first[column] == std::to_string(column - skipped) ? 1 : 0;
  }
  return 2 * named > numbers || names_label ||
         (counting >= 4 && counting + skipped + 1 >= first.size());
}

class TableReader {
 public:
  TableReader(std::string_view text, const std::string& source, const CsvOptions& options)
      : source_(source), body_(text, source), table_{.choices = options} {
    find_body();
  }

  CsvTable read() && {
    std::vector<bool> is_value(width_, true);
    for (const std::string& name : table_.choices.ignored_columns) {
      is_value[column_called(name, "--ignore-columns")] = false;
    }
    std::optional<size_t> label;
    if (!header_.empty() && is_row_number_name(header_[0]) && is_value[0] && width_ > 2) {
      is_value[0] = false;
      note(fmt::format("leaving out {}, as it names the rows", describe_column(0)));
    }
    if (table_.choices.has_labels) {
      label = find_label_column(is_value);
      is_value[*label] = false;
    }
    std::vector<size_t> columns;
    for (size_t column = 0; column < width_; ++column) {
      if (is_value[column]) {
        columns.push_back(column);
      }
    }
    if (columns.empty()) {
      throw bad_input(
          "{}: there is no column of values; are its columns set apart by commas, "
          "semicolons or tabs?",
          source_);
    }
    read_body(columns, label);
    return std::move(table_);
  }

 private:
  void note(std::string_view text) { table_.notes.push_back(fmt::format("{}: {}", source_, text)); }

  std::string describe_column(size_t column) const {
    return header_.empty() || header_[column].empty()
               ? fmt::format("column {}", column + 1)
               : fmt::format("column {} ('{}')", column + 1, header_[column]);
  }

  // Passes the titles and the header.
  void find_body() {
    constexpr size_t sample_size = 30;
    std::vector<CsvRow> sample;
    std::map<size_t, int> widths;
    CsvRows rows = body_;
    for (CsvRow row; sample.size() < sample_size && rows.next(row);) {
      sample.push_back(row);
      if (const int seen = ++widths[row.cells.size()]; seen >= widths[width_]) {
        width_ = row.cells.size();
      }
    }
    size_t first = 0;
    while (first < sample.size() && is_title(sample[first].cells)) {
      ++first;
    }
    if (first + 2 > sample.size()) {
      throw bad_input("{}: there are too few rows to train on", source_);
    }
    if (is_header_of(sample[first].cells, sample[first + 1].cells)) {
      header_ = sample[first++].cells;
      if (header_.size() + 1 == width_ && !std::ranges::all_of(header_, is_cell_number)) {
        // R leaves the row names' heading out, but so may a writer the labels'.
        throw bad_input(
            "{}:{}: the header has {} names, but the rows have {} cells; name each "
            "column",
            source_, sample[first - 1].line, header_.size(), width_);
      }
    }
    width_ = header_.empty() ? width_ : header_.size();
    for (CsvRow row; first > 0; --first) {
      body_.next(row);
    }
  }

  bool is_title(const Strings& cells) const {
    return (cells.size() == 1 ? width_ > 1 : 2 * cells.size() <= width_) &&
           !is_cell_number(cells[0]);
  }

  bool next_row(CsvRows& rows, CsvRow& row) const {
    if (!rows.next(row)) {
      return false;
    }
    row.cells.resize(std::max(row.cells.size(), std::min(row.width, width_)));
    if (row.cells.size() != width_) {
      throw bad_input("{}:{}: the row has {}, but {} {}; complete or remove it", source_, row.line,
                      count_of(row.cells.size(), "cell"),
                      header_.empty() ? "the others have" : "the header has", width_);
    }
    return true;
  }

  std::optional<size_t> column_headed(std::string_view name) const {
    for (size_t column = 0; column < header_.size(); ++column) {
      if (to_lower(header_[column]) == to_lower(name)) {
        return column;
      }
    }
    return std::nullopt;
  }

  size_t column_called(const std::string& name, std::string_view option) const {
    const int64_t number = parse_integer(name).value_or(0);
    if (number >= 1 && std::cmp_less_equal(number, width_)) {
      return number - 1;
    }
    if (const auto column = column_headed(name)) {
      return *column;
    }
    throw bad_input("{} has no column '{}', which is needed as {}{}", source_, name, option,
                    did_you_mean(name, header_));
  }

  size_t find_label_column(const std::vector<bool>& is_candidate) {
    if (!table_.choices.label_column.empty()) {
      return column_called(table_.choices.label_column, "--label-column");
    }
    for (const std::string& name : label_names()) {
      // Beside an x, a y is as likely to be a coordinate.
      const auto column = name == "y" && column_headed("x") ? std::nullopt : column_headed(name);
      if (column && is_candidate[*column]) {
        return take_labels_from(*column, name);
      }
    }
    const size_t column = guess_label_column(is_candidate);
    return take_labels_from(column, std::to_string(column + 1));
  }

  size_t take_labels_from(size_t column, const std::string& name) {
    table_.choices.label_column = name;
    note(fmt::format("taking {} for the labels; --label-column chooses another",
                     describe_column(column)));
    return column;
  }

  // The first or the last, if only one of them looks like labels.
  size_t guess_label_column(const std::vector<bool>& is_candidate) const {
    size_t first = 0;
    size_t last = width_ - 1;
    while (first < last && (!is_candidate[first] || !is_candidate[last])) {
      is_candidate[first] ? --last : ++first;
    }
    Strings firsts;
    Strings lasts;
    CsvRows rows = body_;
    for (CsvRow row; next_row(rows, row);) {
      firsts.push_back(row.cells[first]);
      lasts.push_back(row.cells[last]);
    }
    const bool is_first = looks_like_labels(firsts);
    if (first != last && is_first == looks_like_labels(lasts)) {
      throw bad_input(
          "{}: cannot tell which column has the labels; pass --label-column with its "
          "name or number, such as {} or {}",
          source_, first + 1, last + 1);
    }
    return is_first ? first : last;
  }

  // The first number that can be read in only one way decides.
  char find_decimal_mark(const std::vector<size_t>& columns) const {
    std::string doubt;
    CsvRows rows = body_;
    for (CsvRow row; next_row(rows, row);) {
      for (const size_t column : columns) {
        const std::string& cell = row.cells[column];
        const size_t mark = cell.find_first_of(".,");
        if (mark == std::string::npos || !is_cell_number(cell)) {
          continue;
        }
        const bool takes_point = parse_cell_number(cell, '.').has_value();
        if (takes_point != parse_cell_number(cell, ',').has_value()) {
          return takes_point ? '.' : ',';
        }
        if (doubt.empty() && (cell[mark] == ',' || body_.delimiter() == ';')) {
          doubt = fmt::format("{}:{}: '{}'", source_, row.line, cell);
        }
      }
    }
    if (!doubt.empty()) {
      throw bad_input("{} may have decimals or thousands; pass --decimal point or --decimal comma",
                      doubt);
    }
    return '.';
  }

  float value_of(const CsvRow& row, size_t column, char decimal_mark) const {
    const std::string& cell = row.cells[column];
    const auto value = static_cast<float>(parse_cell_number(cell, decimal_mark).value_or(NAN));
    if (std::isfinite(value)) {
      return value;
    }
    const bool has_other_mark =
        !parse_cell_number(cell, decimal_mark).has_value() && is_cell_number(cell);
    throw bad_input(
        "{}:{}: {}: {}; correct it, or leave the column out with --ignore-columns {}", source_,
        row.line, describe_column(column),
        has_other_mark ? fmt::format("'{}' does not have the decimal mark '{}'", cell, decimal_mark)
                       : fmt::format("'{}' is not a finite number", cell),
        column + 1);
  }

  void read_body(const std::vector<size_t>& columns, std::optional<size_t> label) {
    const char chosen_mark = table_.choices.decimal_mark;
    const char decimal_mark = chosen_mark == 0 ? find_decimal_mark(columns) : chosen_mark;
    table_.labels.source = source_;
    size_t count = 0;
    for (CsvRow row; next_row(body_, row); ++count) {
      for (const size_t column : columns) {
        table_.values.floats.push_back(value_of(row, column, decimal_mark));
      }
      if (!label) {
        continue;
      }
      if (const std::string& cell = row.cells[*label];
          cell.empty() || to_lower(cell) == "nan" || cell == "#N/A") {
        throw bad_input("{}:{}: the label is missing; fill it in or remove the row", source_,
                        row.line);
      }
      table_.labels.texts.push_back(row.cells[*label]);
      table_.labels.lines.push_back(row.line);
    }
    table_.values.dimensions = {count, columns.size()};
    for (size_t i = 0; !header_.empty() && i < columns.size(); ++i) {
      table_.value_names.push_back(to_lower(header_[columns[i]]));
    }
  }

  const std::string& source_;
  CsvRows body_;
  Strings header_;
  size_t width_ = 0;
  CsvTable table_;
};

}  // namespace

CsvTable parse_csv(std::string_view text, const std::string& source, const CsvOptions& options) {
  return TableReader(text, source, options).read();
}

LabelTexts parse_label_list(std::string_view text, const std::string& source) {
  LabelTexts labels{.source = source};
  CsvRows rows(text, source);
  for (CsvRow row; rows.next(row);) {
    if (row.cells.size() > 1 && rows.delimiter() != ' ') {
      throw bad_input("{}:{}: the row has {} cells, but a file of labels has one", source, row.line,
                      row.cells.size());
    }
    labels.texts.push_back(join(row.cells, " "));
    labels.lines.push_back(row.line);
  }
  const Strings& texts = labels.texts;
  if (texts.size() > 1 &&
      (is_label_name(texts[0]) || (!is_cell_number(texts[0]) && is_cell_number(texts[1])))) {
    labels.texts.erase(labels.texts.begin());
    labels.lines.erase(labels.lines.begin());
  }
  return labels;
}

}  // namespace jobctl::trainer
