#include "trainer/data/data_files.hpp"

#include <algorithm>
#include <cctype>

#include "common/base/error.hpp"
#include "common/base/text.hpp"

namespace jobctl::trainer {
namespace {

enum class Use { unnamed, train, validation, test };

struct NamedFile {
  fs::path path;
  Use use = Use::unnamed;
  bool is_data = false;
  bool is_labels = false;
  Strings other_words;  // which a file of values and its labels share
};

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

NamedFile read_name(const fs::path& path) {
  std::string name = to_lower(path.filename().native());
  const bool is_hidden = name.starts_with('.') || name.starts_with('~');
  std::ranges::replace_if(
      name, [](unsigned char c) { return c < 128 && std::isalnum(c) == 0; }, ' ');
  NamedFile file{path};
  for (const std::string_view word : split_words(name)) {
    if (is_one_of(word, {"train", "training"})) {
      file.use = Use::train;
    } else if (is_one_of(word, {"test", "testing", "t10k"})) {
      file.use = Use::test;
    } else if (is_one_of(word, {"val", "valid", "validation"})) {
      file.use = Use::validation;
    } else if (is_one_of(word, {"y", "label", "labels", "target", "targets"})) {
      file.is_labels = true;
    } else if (is_one_of(word, {"csv", "tsv", "npy", "ubyte"}) || word.starts_with("idx")) {
      file.is_data = !is_hidden;
    } else if (!is_one_of(word, {"x", "image", "images", "features", "inputs", "data", "gz"})) {
      file.other_words.emplace_back(word);
    }
  }
  return file;
}

std::vector<NamedFile> data_files_in(const fs::path& folder) {
  std::vector<NamedFile> files;
  std::error_code problem;
  for (const auto& entry : fs::directory_iterator(folder, problem)) {
    const fs::path& path = entry.path();
    std::error_code ignored;
    // torchvision keeps each file both packed and unpacked.
    const bool is_twin = path.extension() == ".gz" && fs::exists(folder / path.stem(), ignored);
    if (NamedFile file = read_name(path);
        file.is_data && !is_twin && !entry.is_directory(ignored)) {
      files.push_back(std::move(file));
    }
  }
  if (problem) {
    throw bad_input("cannot list {}: {}", folder.native(), problem.message());
  }
  std::ranges::sort(files, {}, &NamedFile::path);
  return files;
}

fs::path only_file(const std::vector<NamedFile>& files, Use use, bool is_labels) {
  Strings found;
  for (const NamedFile& file : files) {
    if (file.use == use && file.is_labels == is_labels) {
      found.push_back(file.path);
    }
  }
  if (found.size() > 1) {
    throw bad_input(
        "cannot choose between {}; name the files with --data, --labels, --test-data "
        "and --test-labels",
        join(found, " and "));
  }
  return found.empty() ? "" : found[0];
}

ExampleFiles files_for(const std::vector<NamedFile>& files, Use best, Use otherwise) {
  const Use use = std::ranges::count(files, best, &NamedFile::use) > 0 ? best : otherwise;
  ExampleFiles found{only_file(files, use, false), only_file(files, use, true)};
  if (found.values.empty() && !found.labels.empty()) {
    throw bad_input("{} has labels, but the file of their examples is missing",
                    found.labels.native());
  }
  return found;
}

}  // namespace

DataFiles find_data_files(const fs::path& folder) {
  const std::vector<NamedFile> files = data_files_in(folder);
  DataFiles found{files_for(files, Use::train, Use::unnamed),
                  files_for(files, Use::test, Use::validation)};
  if (found.train.values.empty()) {
    throw bad_input(
        "{} has no training data; expected names such as train-images-idx3-ubyte.gz, "
        "x_train.npy or train.csv",
        folder.native());
  }
  return found;
}

fs::path find_labels_for(const fs::path& values) {
  const NamedFile named = read_name(values);
  std::vector<NamedFile> files =
      data_files_in(values.has_parent_path() ? values.parent_path() : ".");
  std::erase_if(files,
                [&](const NamedFile& file) { return file.other_words != named.other_words; });
  return named.is_labels ? "" : only_file(files, named.use, true);
}

}  // namespace jobctl::trainer
