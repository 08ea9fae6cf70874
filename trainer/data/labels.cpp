#include "trainer/data/labels.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "common/base/error.hpp"
#include "trainer/data/csv_number.hpp"

namespace jobctl::trainer {
namespace {

constexpr int most_classes = 1 << 20;

std::optional<int> whole_label(std::string_view text) {
  auto value = parse_cell_number(text, '.');
  value = value && !contains(text, ",") ? value : parse_cell_number(text, ',');
  if (value && *value == std::floor(*value) && std::abs(*value) < most_classes) {
    return static_cast<int>(*value);
  }
  return std::nullopt;
}

bool are_names(const Strings& texts) {
  return 2 * static_cast<size_t>(std::ranges::count_if(texts, is_cell_number)) < texts.size();
}

int checked_label(const LabelTexts& labels, size_t index) {
  const auto label = whole_label(labels.texts[index]);
  if (!label || *label < 0) {
    throw bad_input(
        "{}: the label '{}' is out of range; labels are whole numbers from 0, or all "
        "are names",
        labels.place(index), labels.texts[index]);
  }
  return *label;
}

int count_numbered_classes(const LabelTexts& labels) {
  struct Occurrence {
    size_t first;
    size_t count = 0;
  };
  std::map<int, Occurrence> uses;
  for (size_t index = 0; index < labels.texts.size(); ++index) {
    ++uses.try_emplace(checked_label(labels, index), Occurrence{index}).first->second.count;
  }
  size_t from_here_on = labels.texts.size();
  int previous = uses.begin()->first;
  for (const auto& [label, use] : uses) {
    const int gap = label - previous - 1;
    const bool is_rare = 20 * from_here_on < labels.texts.size();
    if (gap > 0 && (is_rare || gap > std::ssize(uses))) {
      throw bad_input(
          "{}: the label {} is out of range: the others go up to {}, and none is {}; "
          "correct it, or pass --classes {}",
          labels.place(use.first), label, previous, previous + 1, uses.rbegin()->first + 1);
    }
    previous = label;
    from_here_on -= use.count;
  }
  return previous + 1;
}

// A slip of the hand would become a class of its own: "Setosa" beside "setosa", or a name that
// stands once among names that repeat.
void refuse_stray_names(const LabelTexts& labels, const Strings& names) {
  std::map<std::string_view, size_t> uses;
  std::map<std::string, std::string_view> first_spellings;
  for (const std::string& text : labels.texts) {
    ++uses[text];
  }
  const bool names_repeat = labels.texts.size() >= 4 * names.size();
  for (size_t index = 0; index < labels.texts.size(); ++index) {
    const std::string& text = labels.texts[index];
    const std::string_view twin = first_spellings.try_emplace(to_lower(text), text).first->second;
    // Single letters may well be classes in both cases.
    if ((names_repeat && uses[text] == 1) || (twin != text && text.size() > 1)) {
      Strings others = names;
      std::erase(others, text);
      throw bad_input("{}: the label '{}' looks like a slip; correct it, or pass --classes {}{}",
                      labels.place(index), text, names.size(), did_you_mean(text, others));
    }
  }
}

bool is_combining_accent(std::string_view letter) {
  return letter >= "\u0300" && letter <= "\u036F";
}

bool is_accented_latin(std::string_view letter) {
  return (letter >= "\u00C0" && letter <= "\u024F") || (letter >= "\u1E00" && letter <= "\u1EFF");
}

struct Outline {
  std::string text;  // with a NUL for each Latin letter that has an accent
  bool has_combining_accent = false;
};

Outline outline_of(std::string_view name) {
  Outline outline;
  for (size_t length = 0; !name.empty(); name.remove_prefix(length)) {
    length = std::max<size_t>(utf8_length(name), 1);
    const std::string_view letter = name.substr(0, length);
    if (is_combining_accent(letter) && !outline.text.empty()) {
      outline.text.back() = '\0';
      outline.has_combining_accent = true;
    } else {
      outline.text += is_accented_latin(letter) ? std::string_view("\0", 1) : letter;
    }
  }
  return outline;
}

// macOS writes an é in a file's name as an e and an accent, and other systems as one character.
void refuse_mixed_accents(const LabelTexts& labels, const Strings& names) {
  std::map<std::string, std::string_view> composed;
  for (const std::string& name : names) {
    if (const Outline outline = outline_of(name); !outline.has_combining_accent) {
      composed.emplace(outline.text, name);
    }
  }
  for (const std::string& name : names) {
    const Outline outline = outline_of(name);
    if (const auto twin = composed.find(outline.text);
        outline.has_combining_accent && twin != composed.end()) {
      const auto index = std::ranges::find(labels.texts, name) - labels.texts.begin();
      throw bad_input(
          "{}: the label '{}' has its accent as a character of its own, unlike '{}'; save all "
          "labels in one Unicode form, such as NFC, or pass --classes {}",
          labels.place(static_cast<size_t>(index)), name, twin->second, names.size());
    }
  }
}

}  // namespace

std::string LabelTexts::place(size_t index) const {
  return lines.empty() ? fmt::format("{}: example {}", source, index + 1)
                       : fmt::format("{}:{}", source, lines[index]);
}

Classes::Classes(const LabelTexts& labels, std::optional<int> count) {
  const std::set<std::string> distinct(labels.texts.begin(), labels.texts.end());
  if (are_names(labels.texts)) {
    names_.assign(distinct.begin(), distinct.end());
    if (!count) {
      refuse_mixed_accents(labels, names_);
      refuse_stray_names(labels, names_);
    }
    count_ = count.value_or(static_cast<int>(names_.size()));
  } else {
    count_ = count ? *count : count_numbered_classes(labels);
  }
  if (!count && distinct.size() == 1) {
    throw bad_input(
        "{}: every label is '{}', so there is nothing to learn; is the label column "
        "or file the right one?",
        labels.source, labels.texts[0]);
  }
}

std::vector<int32_t> Classes::number(const LabelTexts& labels) const {
  std::vector<int32_t> numbers;
  for (size_t index = 0; index < labels.texts.size(); ++index) {
    const std::string& text = labels.texts[index];
    const auto name = std::ranges::lower_bound(names_, text);
    if (!names_.empty() && (name == names_.end() || *name != text)) {
      throw bad_input("{}: no training example has the label '{}'{}", labels.place(index), text,
                      did_you_mean(text, names_));
    }
    numbers.push_back(names_.empty() ? checked_label(labels, index)
                                     : static_cast<int32_t>(name - names_.begin()));
    if (numbers.back() >= count_) {
      throw bad_input(
          "{}: the label {} is out of range for {} classes; correct it, or raise "
          "--classes",
          labels.place(index), text, count_);
    }
  }
  return numbers;
}

bool looks_like_labels(const Strings& texts) {
  const std::set<std::string> distinct(texts.begin(), texts.end());
  if (distinct.size() < 2 || (distinct.size() == texts.size() && texts.size() > 2)) {
    return false;
  }
  if (are_names(texts)) {
    return true;
  }
  std::set<int> numbers;
  for (const std::string& text : distinct) {
    numbers.insert(whole_label(text).value_or(-1));
  }
  const int least = *numbers.begin();
  return (least == 0 || least == 1) && *numbers.rbegin() - least + 1 == std::ssize(numbers);
}

}  // namespace jobctl::trainer
