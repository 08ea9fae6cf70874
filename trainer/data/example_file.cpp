#include "trainer/data/example_file.hpp"

#include <algorithm>

#include "common/base/error.hpp"
#include "trainer/data/csv_rows.hpp"
#include "trainer/data/input_file.hpp"

namespace jobctl::trainer {
namespace {

std::string one_hot_label(const Array& array, size_t example, const std::string& source) {
  const size_t size = array.example_size();
  size_t zeros = 0;
  std::optional<size_t> one;
  for (size_t at = 0; at < size; ++at) {
    const float value = array.at(example * size + at);
    zeros += value == 0 ? 1 : 0;
    one = value == 1 ? at : one;
  }
  if (!one || zeros + 1 != size) {
    throw bad_input(
        "{}: example {} has {} values, which are neither a label nor one-hot; is this "
        "the file of labels?",
        source, example + 1, size);
  }
  return std::to_string(*one);
}

LabelTexts read_labels(const fs::path& file) {
  std::string content = read_unpacked(file);
  const auto array = parse_array(content, file);
  if (!array) {
    return parse_label_list(decode_text(std::move(content), file), file);
  }
  LabelTexts labels{.source = file};
  for (size_t example = 0; example < array->count(); ++example) {
    labels.texts.push_back(array->example_size() == 1 ? fmt::format("{}", array->at(example))
                                                      : one_hot_label(*array, example, file));
  }
  return labels;
}

template <typename T>
void move_channels_last(std::vector<T>& values, Shape shape) {
  std::vector<T> planes(shape.size());
  for (size_t first = 0; first < values.size(); first += planes.size()) {
    std::copy_n(&values[first], planes.size(), planes.begin());
    for (int at = 0; at < shape.size(); ++at) {
      values[first + at] = planes[at % shape.channels * shape.pixels() + at / shape.channels];
    }
  }
}

Shape arrange_as_images(Array& array, const std::string& source) {
  constexpr size_t largest_example = 1U << 26U;
  const std::vector<int> sizes(array.dimensions.begin() + 1, array.dimensions.end());
  if (sizes.size() > 3 || array.example_size() > largest_example) {
    throw bad_input("{}: an example has {} values in {} dimensions; the limits are {} and 3",
                    source, array.example_size(), sizes.size(), largest_example);
  }
  if (sizes.size() < 2) {
    return {.channels = static_cast<int>(array.example_size())};
  }
  if (sizes.size() == 2) {
    return {sizes[0], sizes[1], 1};
  }
  if (sizes[0] > 4 || sizes[2] <= 4) {
    return {sizes[0], sizes[1], sizes[2]};
  }
  const Shape shape{sizes[1], sizes[2], sizes[0]};  // as PyTorch has them, channels first
  move_channels_last(array.bytes, shape);
  move_channels_last(array.floats, shape);
  return shape;
}

}  // namespace

ExampleFile read_example_file(ExampleFiles files, CsvOptions csv) {
  const std::string source = files.values;
  std::string content = read_unpacked(source);
  CsvTable table{.choices = csv};
  if (auto array = parse_array(content, source)) {
    table.values = std::move(*array);
    files.labels = files.labels.empty() ? find_labels_for(source) : files.labels;
    if (files.labels.empty()) {
      throw bad_input(
          "{}: there is no file of labels beside it; name one with --labels, or "
          "--test-labels for the test set",
          source);
    }
  } else {
    csv.has_labels = files.labels.empty();
    table = parse_csv(decode_text(std::move(content), source), source, csv);
  }
  if (!files.labels.empty()) {
    table.labels = read_labels(files.labels);
  }
  if (table.labels.texts.size() != table.values.count()) {
    throw bad_input("{} has {}, but {} has {}; they must belong together", source,
                    count_of(table.values.count(), "example"), table.labels.source,
                    count_of(table.labels.texts.size(), "label"));
  }
  const Shape shape = arrange_as_images(table.values, source);
  return {std::move(table), source, shape};
}

}  // namespace jobctl::trainer
