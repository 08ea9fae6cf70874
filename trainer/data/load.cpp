#include "trainer/data/load.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "common/base/error.hpp"
#include "common/base/sha256.hpp"
#include "trainer/data/data_files.hpp"
#include "trainer/data/example_file.hpp"
#include "trainer/data/synthetic.hpp"
#include "trainer/model/bytes.hpp"
#include "trainer/model/recipe.hpp"

namespace jobctl::trainer {
namespace {

Dataset make_synthetic(const DataOptions& options) {
  constexpr size_t first_test_example = size_t{1} << 32U;
  Dataset data{.shape = options.shape.value_or(Shape{28, 28, 1}),
               .classes = options.classes.value_or(10)};
  data.train = synthetic_examples(data.shape, data.classes, options.seed, 0,
                                  options.train_examples.value_or(4096));
  data.test = synthetic_examples(data.shape, data.classes, options.seed, first_test_example,
                                 options.test_examples.value_or(1000));
  return data;
}

DataFiles choose_files(const DataOptions& options) {
  std::error_code ignored;
  DataFiles files = fs::is_directory(options.data, ignored) ? find_data_files(options.data)
                                                            : DataFiles{{options.data}};
  if (!options.test_data.empty()) {
    files.test = {options.test_data};
  }
  if (!options.labels.empty()) {
    files.train.labels = options.labels;
  }
  if (!options.test_labels.empty()) {
    if (files.test.values.empty()) {
      throw bad_input("--test-labels needs --test-data");
    }
    files.test.labels = options.test_labels;
  }
  return files;
}

Shape choose_shape(Shape found, const DataOptions& options, const std::string& source) {
  if (options.shape) {
    if (options.shape->size() != found.size()) {
      throw bad_input("--shape {} has {} values, but an example of {} has {}",
                      describe(*options.shape), options.shape->size(), source, found.size());
    }
    return *options.shape;
  }
  const auto side = static_cast<int>(std::sqrt(found.size()));
  const bool is_square_row = found.pixels() == 1 && side * side == found.size();
  return options.wants_images && is_square_row ? Shape{side, side, 1} : found;
}

void check_alike(const ExampleFile& train, const ExampleFile& test) {
  if (describe(train.shape) != describe(test.shape)) {
    throw bad_input("{}: its examples are {}, but those of {} are {}", test.source,
                    describe(test.shape), train.source, describe(train.shape));
  }
  const auto [ours, theirs] = std::ranges::mismatch(train.value_names, test.value_names);
  if (ours != train.value_names.end() && theirs != test.value_names.end()) {
    throw bad_input("{}: it has the column '{}' where {} has '{}'; give both the same columns",
                    test.source, *theirs, train.source, *ours);
  }
}

Examples examples_from(ExampleFile& file, const Classes& classes) {
  return {std::move(file.values.bytes), std::move(file.values.floats), classes.number(file.labels)};
}

// Backends take both sets in one type.
void widen_bytes(Examples& examples) {
  if (!examples.bytes.empty()) {
    examples.floats.assign(examples.bytes.begin(), examples.bytes.end());
    examples.bytes = {};
  }
}

Examples pick(const Examples& all, std::span<const uint32_t> indices, size_t size) {
  Examples picked;
  for (const uint32_t index : indices) {
    picked.labels.push_back(all.labels[index]);
    if (all.bytes.empty()) {
      std::copy_n(&all.floats[index * size], size, std::back_inserter(picked.floats));
    } else {
      std::copy_n(&all.bytes[index * size], size, std::back_inserter(picked.bytes));
    }
  }
  return picked;
}

// At random, since files are often sorted by class.
void hold_out(Dataset& data, const DataOptions& options) {
  const size_t count = data.train.count();
  if (count < 2) {
    throw bad_input("{}: one example is too few to both train and test on", options.data);
  }
  const size_t held =
      std::clamp<size_t>(std::llround(options.holdout * static_cast<double>(count)), 1, count - 1);
  const auto order = shuffled_indices(count, stream_key(options.seed, Stream::holdout));
  data.test = pick(data.train, std::span(order).first(held), data.shape.size());
  data.train = pick(data.train, std::span(order).subspan(held), data.shape.size());
}

void keep_first(Examples& examples, std::optional<size_t> count, size_t size) {
  if (count && *count < examples.count()) {
    examples.labels.resize(*count);
    examples.bytes.resize(std::min(examples.bytes.size(), *count * size));
    examples.floats.resize(std::min(examples.floats.size(), *count * size));
  }
}

Dataset read_dataset(const DataOptions& options, Strings& notes) {
  const DataFiles files = choose_files(options);
  ExampleFile train = read_example_file(files.train, options.csv);
  notes = train.notes;
  const Classes classes(train.labels, options.classes);
  if (!classes.names().empty()) {
    notes.push_back(fmt::format("the classes, from 0, are {}", join(classes.names(), ", ")));
  }
  Dataset data{.shape = choose_shape(train.shape, options, train.source),
               .classes = classes.count(),
               .train = examples_from(train, classes)};
  if (files.test.values.empty()) {
    hold_out(data, options);
    notes.push_back(fmt::format("there is no test file, so {} of the examples are held out",
                                data.test.count()));
  } else {
    ExampleFile test = read_example_file(files.test, train.choices);
    check_alike(train, test);
    data.test = examples_from(test, classes);
  }
  keep_first(data.train, options.train_examples, data.shape.size());
  keep_first(data.test, options.test_examples, data.shape.size());
  if (data.train.bytes.empty() != data.test.bytes.empty()) {
    widen_bytes(data.train);
    widen_bytes(data.test);
  }
  return data;
}

// Gives each channel mean 0 and variance 1. Bytes are summed as integers, which is faster.
template <typename Sum, typename Stored>
void set_standardization(Dataset& data, const std::vector<Stored>& values) {
  const size_t size = data.shape.size();
  const size_t channels = data.shape.channels;
  std::vector<Sum> sums(size);
  std::vector<Sum> squares(size);
  // Sums are taken around the first value, or a large offset would cancel the variance.
  std::vector<Stored> origins(size);
  for (size_t at = 0; at < size; ++at) {
    origins[at] = values[at % channels];
  }
  for (size_t first = 0; first < values.size(); first += size) {
    for (size_t at = 0; at < size; ++at) {
      const Sum difference = static_cast<Sum>(values[first + at]) - origins[at];
      sums[at] += difference;
      squares[at] += difference * difference;
    }
  }
  const double count = static_cast<double>(data.train.count()) * data.shape.pixels();
  for (size_t channel = 0; channel < channels; ++channel) {
    for (size_t at = channel + channels; at < size; at += channels) {
      sums[channel] += sums[at];
      squares[channel] += squares[at];
    }
    const double mean = static_cast<double>(sums[channel]) / count;
    const double variance = static_cast<double>(squares[channel]) / count - mean * mean;
    data.mean.push_back(static_cast<float>(mean + origins[channel]));
    data.scale.push_back(variance > 1e-60 ? static_cast<float>(1 / std::sqrt(variance)) : 1.0F);
  }
}

}  // namespace

Dataset load_dataset(const DataOptions& options, Strings& notes) {
  Dataset data =
      options.data == "synthetic" ? make_synthetic(options) : read_dataset(options, notes);
  if (data.train.bytes.empty()) {
    set_standardization<double>(data, data.train.floats);
  } else {
    set_standardization<int64_t>(data, data.train.bytes);
  }
  return data;
}

std::string hash_of(const Dataset& data) {
  Sha256 hash;
  hash.add_field(describe(data.shape));
  for (const Examples* examples : {&data.train, &data.test}) {
    hash.add_field(bytes_of(examples->bytes))
        .add_field(bytes_of(examples->floats))
        .add_field(bytes_of(examples->labels));
  }
  return hash.hex();
}

}  // namespace jobctl::trainer
