#include "config/values.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

#include "common/base/secrets.hpp"
#include "common/base/units.hpp"
#include "config/word_lists.hpp"

namespace jobctl::config {
namespace {

// Names are made of short words; keys and tokens have long runs of letters and digits.
bool has_random_run(std::string_view text) {
  constexpr size_t longest_word = 15;
  size_t run = 0;
  bool has_letter = false;
  for (const unsigned char c : text) {
    run = std::isalnum(c) != 0 ? run + 1 : 0;
    has_letter = run > 0 && (has_letter || std::isalpha(c) != 0);
    if (run > longest_word && has_letter) {
      return true;
    }
  }
  return false;
}

Node with_text(Node node, std::string_view text) {
  node.text = text;
  node.quoted = true;
  return node;
}

// A no-break space comes with text that was pasted from a page.
std::string trimmed_scalar(const Node& node) {
  return node.is_scalar() ? std::string(trim(replace_all(node.text, "\u00a0", " "))) : "";
}

// Quotes from a word processor, which YAML takes for letters.
bool has_curly_quotes(std::string_view text) {
  return (text.starts_with("“") && text.ends_with("”")) ||
         (text.starts_with("‘") && text.ends_with("’"));
}

}  // namespace

std::string shown(std::string_view text) {
  constexpr size_t longest = 60;
  std::string safe = hide_secrets(text.substr(0, text.find('\n')));
  if (has_random_run(safe)) {
    return fmt::format("'{}...'", safe.substr(0, 3));
  }
  return fmt::format("'{}{}'", safe.substr(0, longest), safe.size() > longest ? "..." : "");
}

Error expected(const Node& node, std::string_view what) {
  std::string found = node.is_map() ? "a map" : "a list";
  if (node.is_scalar()) {
    found = node.text.empty() ? "an empty value" : shown(node.text);
  }
  return node.error(fmt::format("expected {}, not {}", what, found));
}

std::string normal_key(std::string_view key) {
  return replace_all(replace_all(to_lower(trim(key)), "-", "_"), " ", "_");
}

std::vector<Node> read_fields(const Node& node) {
  if (!node.is_map() && !node.is_null()) {
    throw node.error(fmt::format("expected keys with values, as in `key: value`, not {}",
                                 node.is_list() ? "a list" : "plain text"));
  }
  std::vector<Node> fields;
  std::set<std::string> seen;
  for (const Node& item : node.items) {
    if (item.key.starts_with("x-")) {
      continue;
    }
    fields.emplace_back(item).key = normal_key(item.key);
    if (!seen.insert(fields.back().key).second) {
      throw error_at(item.place(),
                     fmt::format("the key {} is given twice; keep one", shown(item.key)));
    }
  }
  return fields;
}

Error unknown_key(const Node& field, const Strings& known) {
  const std::string key = field.key.substr(0, field.key.find_first_of("=:"));
  std::string advice = did_you_mean(key, known);
  if (key != field.key) {
    advice = "; write a colon and a space between a key and its value";
  } else if (advice.empty()) {
    advice = "; the keys are " + join(known, ", ");
  }
  return error_at(field.place(), fmt::format("unknown key {}{}", shown(key), advice));
}

std::vector<Node> read_entries(const Node& node) {
  if (node.is_map()) {
    for (const Node& item : node.items) {
      if (item.is_null() && parse_double(item.key)) {
        throw error_at(
            item.place(),
            fmt::format("{} has no name; inside {{ }}, quote a value that has commas", item.key));
      }
    }
    return node.items;
  }
  std::vector<Node> entries;
  for (const Node& item : read_items(node)) {
    const size_t sign = item.text.find('=');
    // Lines of NAME=VALUE without dashes are one text to YAML.
    const bool runs_on = !item.quoted && contains(item.text, " ") &&
                         item.text.find('=', item.text.find(' ')) != std::string::npos;
    if (sign == std::string::npos || sign == 0 || runs_on) {
      throw item.error(item.line > 0 ? "expected names with values, as in `NAME: VALUE`"
                                     : "expected NAME=VALUE");
    }
    entries.push_back(with_text(item, item.text.substr(sign + 1)));
    entries.back().key = item.text.substr(0, sign);
  }
  return entries;
}

std::vector<Node> read_items(const Node& node) {
  if (node.is_list()) {
    return node.items;
  }
  return node.is_null() ? std::vector<Node>() : std::vector{node};
}

std::vector<Node> read_words(const Node& node) {
  std::vector<Node> words;
  for (const Node& item : read_items(node)) {
    const std::string spaced = replace_all(read_text(item), ",", " ");
    const Node blank = with_text(item, "");
    for (const std::string_view word : split_words(spaced)) {
      words.push_back(with_text(blank, word));
    }
  }
  return words;
}

std::string read_text(const Node& node) {
  // To YAML a bare {lr} is a map with one key.
  if (node.is_map() && node.items.size() == 1 && node.items[0].is_null() &&
      node.items[0].text.empty() && node.items[0].line == node.line) {
    return "{" + node.items[0].key + "}";
  }
  if (!node.is_scalar()) {
    throw node.error(fmt::format("expected one value, not a {}; put it in quotes if it is text",
                                 node.is_map() ? "map" : "list"));
  }
  if (!node.quoted && has_curly_quotes(node.text)) {
    throw node.error("the value is in curly quotes; use straight ones");
  }
  return node.text;
}

std::string read_label(const Node& node) {
  std::string label(node.is_null() ? "" : trim(read_text(node)));
  if (std::ranges::any_of(label, [](unsigned char c) { return std::iscntrl(c) != 0; })) {
    throw node.error("expected one line without control characters");
  }
  return label;
}

bool read_bool(const Node& node) {
  const std::string word = to_lower(trimmed_scalar(node));
  if (is_one_of(word, "true yes on y 1")) {
    return true;
  }
  if (is_one_of(word, "false no off n 0")) {
    return false;
  }
  throw expected(node, "true or false");
}

int64_t read_integer(const Node& node, int64_t least, int64_t most) {
  const std::string text = trimmed_scalar(node);
  auto value = parse_integer(text);
  // 2.0 and 1e3 are whole too, but 1.000 is a thousand in some languages.
  const auto real = text.ends_with(".000") ? std::nullopt : parse_double(text);
  if (!value && real && std::abs(*real) < 0x1p53 && *real == std::floor(*real)) {
    value = static_cast<int64_t>(*real);
  }
  if (!value) {
    throw expected(node, "a whole number");
  }
  if (*value < least || *value > most) {
    throw expected(
        node, *value < least ? fmt::format("at least {}", least) : fmt::format("at most {}", most));
  }
  return *value;
}

int read_int(const Node& node, int least, int most) {
  return static_cast<int>(read_integer(node, least, most));
}

Seconds read_duration(const Node& node) {
  constexpr Seconds longest{10 * 365 * 86400};
  const auto duration = parse_duration(trimmed_scalar(node));
  if (!duration || *duration > longest) {
    throw expected(node, "a duration such as 90s, 2h30m or 1:30:00, of ten years at most");
  }
  return *duration;
}

uint64_t read_size(const Node& node) {
  constexpr uint64_t least_without_unit = uint64_t{16} << 20U;
  const std::string text = trimmed_scalar(node);
  const auto size = parse_size(text);
  if (!size) {
    throw expected(node, "a size such as 512M or 8G");
  }
  if (parse_double(text).value_or(0) > 0 && *size < least_without_unit) {
    throw node.error(fmt::format("{0} would be bytes; add a unit, as in {0}M or {0}G", text));
  }
  return *size;
}

fs::path read_path(const Node& node, const fs::path& base, const std::string& home) {
  const std::string path = node.text == "~" ? node.text : read_label(node);
  if (path.empty()) {
    throw expected(node, "a path");
  }
  if (std::error_code error; path.starts_with('$') && !fs::exists(base / path, error)) {
    throw node.error("a path cannot hold a variable; write it out, with ~ for your home folder");
  }
  if (path != "~" && !path.starts_with("~/")) {
    return absolute_from(base, path);
  }
  if (home.empty()) {
    throw node.error("~ needs the variable HOME, which is not set; write the whole path");
  }
  return absolute_from(base, home + path.substr(1));
}

}  // namespace jobctl::config
