#include "scheduler/explain/words.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "common/base/secrets.hpp"

namespace jobctl::explain {
namespace {

template <typename Test>
bool any_listed(std::string_view list, const Test& test) {
  while (!list.empty()) {
    const std::string_view word = list.substr(0, list.find(' '));
    if (test(word)) {
      return true;
    }
    list.remove_prefix(std::min(list.size(), word.size() + 1));
  }
  return false;
}

std::string as_list(std::string_view name) {
  std::string spaced = to_lower(name);
  std::ranges::replace_if(spaced, [](unsigned char c) { return std::isalnum(c) == 0; }, ' ');
  return spaced;
}

// Long whole numbers, such as seeds, do not fit a double.
bool is_same_value(const std::string& a, const std::string& b) {
  if (parse_integer(a) && parse_integer(b)) {
    return parse_integer(a) == parse_integer(b);
  }
  return a == b || (parse_double(a) && parse_double(a) == parse_double(b));
}

}  // namespace

bool is_listed(std::string_view word, std::string_view list) {
  return any_listed(list, [&](std::string_view listed) { return listed == word; });
}

bool starts_with_listed(std::string_view text, std::string_view list) {
  return any_listed(list, [&](std::string_view listed) { return text.starts_with(listed); });
}

bool contains_listed(std::string_view text, std::string_view list) {
  return any_listed(list, [&](std::string_view listed) { return contains(text, listed); });
}

bool has_listed_word(std::string_view name, std::string_view list) {
  return any_listed(as_list(name), [&](std::string_view word) { return is_listed(word, list); });
}

bool has_only_listed_words(std::string_view name, std::string_view list) {
  return !any_listed(as_list(name), [&](std::string_view word) {
    return !word.empty() && !is_listed(word, list);
  });
}

std::string plain_name(std::string_view name) {
  return replace_all(to_lower(name.substr(name.find_last_of("./") + 1)), "-", "_");
}

std::string listing(const Strings& items, size_t most) {
  if (items.size() < 2) {
    return join(items, "");
  }
  const size_t shown = std::min(most, items.size() - 1);
  const size_t rest = items.size() - shown;
  return fmt::format("{} and {}",
                     join({items.begin(), items.begin() + static_cast<ptrdiff_t>(shown)}, ", "),
                     rest == 1 ? items.back() : fmt::format("{} more", rest));
}

std::string quotable(std::string_view text) {
  constexpr size_t longest = 200;
  // Hidden before it is cut, since a part of a secret is not recognised.
  std::string line = hide_secrets(trim(text.substr(0, 20 * longest)));
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' '; }, ' ');
  if (line.size() <= longest) {
    return line;
  }
  size_t end = longest;
  while (end > 0 && (static_cast<unsigned char>(line[end]) & 0xC0U) == 0x80U) {
    --end;
  }
  return line.substr(0, end) + "…";
}

std::string figure(double value) {
  return fmt::format("{:.6g}", value);
}

std::string times(double ratio) {
  return replace_all(ratio < 9.95 ? fmt::format("{:.1f}x", ratio) : fmt::format("{:.0f}x", ratio),
                     ".0x", "x");
}

std::string percent(double share) {
  return fmt::format("{:.0f}%", 100 * share);
}

std::string Changed::text() const {
  const auto shown = [](const std::string& value) {
    return value.empty() ? "absent" : quotable(value);
  };
  if (a == b) {
    return fmt::format("{} is {} in both", name, shown(a));
  }
  return fmt::format("{} is {} in A and {} in B", name, shown(a), shown(b));
}

std::vector<Changed> changes_between(const StringMap& a, const StringMap& b) {
  StringMap all = a;
  all.insert(b.begin(), b.end());
  std::vector<Changed> changes;
  for (const auto& [name, value] : all) {
    if (Changed change{name, value_of(a, name), value_of(b, name)};
        !is_same_value(change.a, change.b)) {
      changes.push_back(std::move(change));
    }
  }
  return changes;
}

}  // namespace jobctl::explain
