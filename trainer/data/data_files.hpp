#pragma once

#include "common/base/files.hpp"

namespace jobctl::trainer {

// A path is empty where there is no such file. A table needs no file of labels.
struct ExampleFiles {
  fs::path values;
  fs::path labels;
};

struct DataFiles {
  ExampleFiles train;
  ExampleFiles test;
};

// Tells a folder's files apart by the words in their names: train-images-idx3-ubyte.gz, y_test.npy,
// mnist_train.csv. Throws bad_input if that is not enough.
DataFiles find_data_files(const fs::path& folder);

// The labels beside a file of values: y_train.npy for x_train.npy. Empty if there are none.
fs::path find_labels_for(const fs::path& values);

}  // namespace jobctl::trainer
