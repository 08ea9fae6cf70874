#pragma once

#include <string>
#include <string_view>

#include "trainer/data/array.hpp"
#include "trainer/data/labels.hpp"

namespace jobctl::trainer {

// A column is given by its name, or by its number from 1.
struct CsvOptions {
  std::string label_column;  // found by its name or content if empty
  Strings ignored_columns;
  char decimal_mark = 0;   // found from the numbers if 0
  bool has_labels = true;  // false if they are in another file
};

struct CsvTable {
  Array values;  // rows by columns, without the labels and the ignored ones
  LabelTexts labels;
  Strings value_names;  // empty without a header
  CsvOptions choices;   // those that read another file in the same way
  Strings notes;        // what was guessed
};

// Throws bad_input with the line and column.
CsvTable parse_csv(std::string_view text, const std::string& source, const CsvOptions& options);

// A file with one label a row, and perhaps a header.
LabelTexts parse_label_list(std::string_view text, const std::string& source);

}  // namespace jobctl::trainer
