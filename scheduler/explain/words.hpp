#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/environment.hpp"
#include "common/base/text.hpp"

// Matching names against lists of words, and putting facts into words.
namespace jobctl::explain {

// A `list` is words with spaces between them.
bool is_listed(std::string_view word, std::string_view list);
bool starts_with_listed(std::string_view text, std::string_view list);
bool contains_listed(std::string_view text, std::string_view list);
// Whether a word of a name such as "train.Batch-size" is listed.
bool has_listed_word(std::string_view name, std::string_view list);
bool has_only_listed_words(std::string_view name, std::string_view list);
// "batch_size" for "train.Batch-size".
std::string plain_name(std::string_view name);

// "a", "a and b", "a, b, c and 4 more"
std::string listing(const Strings& items, size_t most = 3);
// Cut, with secrets hidden and on one line.
std::string quotable(std::string_view text);
std::string figure(double value);
// "1.9x", "10x"
std::string times(double ratio);
std::string percent(double share);

// A name whose value differs; an empty value is absent.
struct Changed {
  std::string name;
  std::string a;
  std::string b;

  // "lr is 0.1 in A and 0.2 in B"
  std::string text() const;
};
// Numbers compare as numbers.
std::vector<Changed> changes_between(const StringMap& a, const StringMap& b);

}  // namespace jobctl::explain
