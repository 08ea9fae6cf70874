#include "trainer/data/load.hpp"

#include <set>

#include <fmt/core.h>

#include "tests/support/catch.hpp"
#include "tests/support/scratch.hpp"

namespace jobctl::trainer {
namespace {

std::string idx_of(const std::vector<char>& dimensions, const std::string& bytes) {
  std::string content{'\0', '\0', '\x08', static_cast<char>(dimensions.size())};
  for (const char dimension : dimensions) {
    content += std::string(3, '\0') + dimension;
  }
  return content + bytes;
}

Dataset loaded(const DataOptions& options) {
  Strings notes;
  return load_dataset(options, notes);
}

// Three training images of 1 x 2 and two test images.
struct IdxFolder : test::Scratch {
  IdxFolder() {
    write("train-images-idx3-ubyte", idx_of({3, 1, 2}, {2, 2, 4, 8, 6, 8}));
    write("train-labels-idx1-ubyte", idx_of({3}, {0, 1, 2}));
    write("t10k-images.idx3-ubyte", idx_of({2, 1, 2}, {5, 5, 0, 9}));
    write("t10k-labels.idx1-ubyte", idx_of({2}, {2, 0}));
    write("README.md", "not data");
    write("._train-images-idx3-ubyte", "left by macOS");
  }
};

}  // namespace

TEST_CASE_METHOD(IdxFolder, "a folder of IDX files is found and standardized") {
  const Dataset data = loaded({.data = path()});
  CHECK(describe(data.shape) == "1x2x1");
  CHECK(data.classes == 3);
  CHECK(data.test.labels == std::vector{2, 0});
  CHECK(data.mean == std::vector{5.0F});
  CHECK(data.scale[0] == Approx(1 / std::sqrt(38.0 / 6)));
  CHECK(hash_of(data) == hash_of(loaded({.data = path() / "train-images-idx3-ubyte",
                                         .test_data = path() / "t10k-images.idx3-ubyte"})));
}

TEST_CASE_METHOD(IdxFolder, "an IDX file that is cut at any byte is refused by name") {
  const std::string whole = read_file(path() / "train-images-idx3-ubyte");
  for (size_t length = 0; length < whole.size(); ++length) {
    write("train-images-idx3-ubyte", whole.substr(0, length));
    CHECK_THROWS_WITH(loaded({.data = path()}), mentions("train-images-idx3-ubyte: "));
  }
  CHECK_THROWS_WITH(loaded({.data = path()}), mentions("truncated at byte 21, in example 3 of 3"));
}

TEST_CASE_METHOD(IdxFolder, "files that do not fit together are refused with the place") {
  const auto [name, content, message] = GENERATE(table<std::string, std::string, std::string>({
      {"train-labels-idx1-ubyte", idx_of({3}, {0, 77, 1}),
       "example 2: the label 77 is out of range"},
      {"train-labels-idx1-ubyte", idx_of({3}, {1, 1, 1}), "nothing to learn"},
      {"train-labels-idx1-ubyte", idx_of({2}, {0, 1}), "has 3 examples, but"},
      {"train-labels-idx1-ubyte", idx_of({3}, {0, 1, 2, 3}), "the file has 1 byte more"},
      {"t10k-labels.idx1-ubyte", idx_of({2}, {0, 3}), "example 2: the label 3 is out of range"},
      {"t10k-images.idx3-ubyte", idx_of({2, 2, 1}, {1, 2, 3, 4}), "its examples are 2x1x1"},
      {"x_train.npy", "", "cannot choose between"},
  }));
  write(name, content);
  CHECK_THROWS_WITH(loaded({.data = path()}), mentions(message));
}

TEST_CASE_METHOD(IdxFolder, "--classes allows labels with gaps") {
  write("train-labels-idx1-ubyte", idx_of({3}, {0, 77, 1}));
  CHECK(loaded({.data = path(), .classes = 80}).train.labels[1] == 77);
}

TEST_CASE("without a test file, examples are held out, and each is in one set") {
  const test::Scratch folder;
  std::string text = "n,species\n";
  for (int row = 0; row < 50; ++row) {
    text += fmt::format("{},{}\n", row, row < 25 ? "wren" : "crow");
  }
  const Dataset data = loaded({.data = folder.write("birds.csv", text)});
  CHECK(data.test.count() == 10);
  std::set<float> seen(data.train.floats.begin(), data.train.floats.end());
  for (size_t example = 0; example < data.test.count(); ++example) {
    CHECK(seen.insert(data.test.floats[example]).second);
    CHECK(data.test.labels[example] == (data.test.floats[example] < 25 ? 1 : 0));
  }
  CHECK(seen.size() == 50);
  CHECK(std::set(data.test.labels.begin(), data.test.labels.end()).size() == 2);
}

TEST_CASE("a test table must be like the training table") {
  const test::Scratch folder;
  folder.write("train.csv", "a,b,label\n1,2,cat\n3,4,dog\n");
  const auto [content, message] = GENERATE(table<std::string, std::string>({
      {"b,a,label\n1,2,cat\n3,4,dog\n", "it has the column 'b' where"},
      {"a,b,label\n1,2,cat\n3,4,dogs\n", "test.csv:3: no training example has the label 'dogs'"},
      {"a,b\n1,2\n3,4\n", "test.csv has no column 'label'"},
  }));
  folder.write("test.csv", content);
  CHECK_THROWS_WITH(loaded({.data = folder.path()}), mentions(message));
}

TEST_CASE("a misspelt name does not become a class, unless --classes counts it") {
  const test::Scratch folder;
  std::string text = "a,label\n";
  for (int row = 0; row < 10; ++row) {
    text += "1,crow\n2,wren\n";
  }
  text += GENERATE("3,wren.\n", "3,Wren\n4,Wren\n");
  const fs::path file = folder.write("t.csv", text);
  CHECK_THROWS_WITH(loaded({.data = file}), mentions("t.csv:22:") && mentions("mean 'wren'"));
  CHECK(loaded({.data = file, .classes = 3}).classes == 3);
}

TEST_CASE("a name in two Unicode forms does not become two classes") {
  const test::Scratch folder;
  const auto table = [&](const std::string& one, const std::string& other) {
    return folder.write("t.csv", fmt::format("a,label\n1,{0}\n2,{1}\n3,{0}\n4,{1}\n", one, other));
  };
  CHECK_THROWS_WITH(loaded({.data = table("caf\u00e9", "cafe\u0301")}),
                    mentions("t.csv:3:") && mentions("one Unicode form"));
  CHECK(loaded({.data = table("cafe", "cafe\u0301")}).classes == 2);
  CHECK(loaded({.data = table("\u043a\u043e\u0442", "\u043a\u043e\u0438\u0306")}).classes == 2);
}

TEST_CASE("a label that is no class is refused with its line") {
  const test::Scratch folder;
  const std::string label = GENERATE("-1", "1.5", "Total", "900");
  const fs::path file = folder.write("t.csv", "a,label\n1,0\n2,1.0\n3," + label + "\n");
  CHECK_THROWS_WITH(loaded({.data = file}), mentions("t.csv:4: the label"));
}

}  // namespace jobctl::trainer
