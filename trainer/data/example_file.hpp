#pragma once

#include "trainer/data/csv_table.hpp"
#include "trainer/data/data_files.hpp"
#include "trainer/model/model.hpp"

namespace jobctl::trainer {

// A file of any format, with as many labels as examples. The members for a table are empty for an
// array.
struct ExampleFile : CsvTable {
  std::string source;
  Shape shape;
};

// The content decides the format, not the name. Throws bad_input.
ExampleFile read_example_file(ExampleFiles files, CsvOptions csv);

}  // namespace jobctl::trainer
