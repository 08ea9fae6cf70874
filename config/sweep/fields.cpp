#include "config/sweep/fields.hpp"

#include <algorithm>

#include "config/sweep/spelling.hpp"
#include "config/values.hpp"
#include "config/word_lists.hpp"

namespace jobctl::config {
namespace {

Strings listed_words(std::string_view list) {
  const auto words = split_words(list);
  return {words.begin(), words.end()};
}

}  // namespace

Fields::Fields(const Node& map, std::string_view known)
    : owner_{.key = map.key, .source = map.source, .line = map.line}, fields_(read_fields(map)) {
  for (Node& field : fields_) {
    if (!is_one_of(field.key, known)) {
      if (!owner_.key.empty()) {
        field.source = field.place() + (field.place().empty() ? "" : ": ") + owner_.key;
        field.line = 0;
      }
      throw unknown_key(field, listed_words(known));
    }
    if (!owner_.key.empty()) {
      field.key = owner_.key + "." + field.key;
    }
    if (field.is_list()) {
      std::ranges::for_each(field.items, [&](Node& item) { item.key = field.key; });
    }
  }
}

const Node* Fields::find_even_null(std::string_view key) const {
  const std::string full = (owner_.key.empty() ? "" : owner_.key + ".") + std::string(key);
  const auto found = std::ranges::find(fields_, full, &Node::key);
  return found == fields_.end() ? nullptr : &*found;
}

const Node* Fields::find(std::string_view key) const {
  const Node* field = find_even_null(key);
  return field && !field->is_null() ? field : nullptr;
}

const Node& Fields::require(std::string_view key, std::string_view example) const {
  if (const Node* field = find(key)) {
    return *field;
  }
  throw owner_.error(fmt::format("`{0}` is missing; write for example `{0}: {1}`", key, example));
}

double read_real(const Node& node) {
  const Json value = node.is_scalar() ? read_value({.text = std::string(trim(node.text))}) : Json();
  if (const auto padded = parse_integer(trim(node.text)); padded && !value.is_number()) {
    return static_cast<double>(*padded);
  }
  if (!value.is_number()) {
    throw expected(node, "a finite number, such as 0.5 or 1e-4");
  }
  return value.get<double>();
}

double read_positive(const Node& node) {
  const double value = read_real(node);
  if (value <= 0) {
    throw expected(node, "a number above 0");
  }
  return value;
}

std::string read_choice(const Node& node, std::string_view words) {
  std::string word = normal_key(read_label(node));
  if (is_one_of(word, words)) {
    return word;
  }
  const Strings known = listed_words(words);
  const std::string advice = did_you_mean(word, known);
  throw node.error(fmt::format("{} is unknown{}", shown(node.text),
                               advice.empty() ? "; write one of " + join(known, ", ") : advice));
}

}  // namespace jobctl::config
