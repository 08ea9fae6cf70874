#pragma once

#include <optional>
#include <string>

#include "trainer/data/csv_table.hpp"
#include "trainer/model/dataset.hpp"

namespace jobctl::trainer {

struct DataOptions {
  std::string data;  // a folder, a file, or "synthetic"
  std::string labels;
  std::string test_data;
  std::string test_labels;
  CsvOptions csv;
  std::optional<Shape> shape;
  std::optional<int> classes;
  double holdout = 0.2;  // the share that is tested on if there is no test file
  uint64_t seed = 0;     // of synthetic data and the holdout
  // At most so many, from the start; exactly so many of synthetic data.
  std::optional<size_t> train_examples;
  std::optional<size_t> test_examples;
  bool wants_images = false;  // then a row of 784 values is 28 x 28
};

// Throws bad_input with the file and place. `notes` gets what was guessed, for the user.
Dataset load_dataset(const DataOptions& options, Strings& notes);

// Changes with any value, label or shape.
std::string hash_of(const Dataset& data);

}  // namespace jobctl::trainer
