#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/base/text.hpp"

namespace jobctl::trainer {

// A file's labels as they are written, and where each one stands.
struct LabelTexts {
  Strings texts;
  std::string source;
  std::vector<size_t> lines;  // empty for a binary file

  std::string place(size_t index) const;
};

// Turns labels into class numbers. Whole numbers are their own class; names are numbered in
// alphabetical order.
class Classes {
 public:
  // From the training labels. Without a `count`, a stray name or high number is an error.
  Classes(const LabelTexts& labels, std::optional<int> count);

  int count() const { return count_; }
  const Strings& names() const { return names_; }
  // Throws bad_input at the first label that is of no class.
  std::vector<int32_t> number(const LabelTexts& labels) const;

 private:
  int count_ = 0;
  Strings names_;
};

// Whether a column could be the labels: names, or whole numbers without gaps that repeat.
bool looks_like_labels(const Strings& texts);

}  // namespace jobctl::trainer
