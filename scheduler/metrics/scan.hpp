#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string_view>

// Small pieces for scanning text. No locale applies, and a place past the end is harmless.
namespace jobctl::metrics {

constexpr size_t longest_name = 256;
constexpr size_t nowhere = std::string_view::npos;

constexpr bool is_digit(char c) {
  return c >= '0' && c <= '9';
}
constexpr bool is_upper(char c) {
  return c >= 'A' && c <= 'Z';
}
constexpr bool is_letter(char c) {
  return is_upper(c) || (c >= 'a' && c <= 'z');
}
constexpr bool is_alphanumeric(char c) {
  return is_letter(c) || is_digit(c);
}
constexpr bool is_blank(char c) {
  return c == ' ' || c == '\t';
}
constexpr bool is_quote(char c) {
  return c == '"' || c == '\'';
}
constexpr char lower(char c) {
  return is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c;
}

constexpr char char_at(std::string_view text, size_t at) {
  return at < text.size() ? text[at] : '\0';
}
constexpr std::string_view text_from(std::string_view text, size_t at) {
  return text.substr(std::min(at, text.size()));
}
constexpr bool is_among(char c, std::string_view characters) {
  // Unlike `find`, which calls memchr, this becomes a few comparisons.
  bool found = false;
#pragma GCC unroll 16
  for (const char each : characters) {
    found = found || each == c;
  }
  return found;
}

template <typename Predicate>
constexpr size_t skip_while(std::string_view text, size_t at, Predicate matches) {
  while (at < text.size() && matches(text[at])) {
    ++at;
  }
  return at;
}
// For long stretches: a block without an early exit becomes a few vector instructions.
template <typename Predicate>
constexpr size_t find_far(std::string_view text, Predicate matches) {
  constexpr size_t block = 32;
  size_t at = 0;
  for (; at + block <= text.size(); at += block) {
    unsigned char found = 0;
    for (size_t i = 0; i < block; ++i) {
      found |= static_cast<unsigned char>(matches(text[at + i]));
    }
    if (found != 0) {
      break;
    }
  }
  return skip_while(text, at, [&](char c) { return !matches(c); });
}
constexpr bool has_digit(std::string_view text) {
  return find_far(text, [](char c) { return is_digit(c); }) < text.size();
}
// One memchr for each character; `find_first_of` calls one for each place.
constexpr bool has_any_of(std::string_view text, std::string_view characters) {
  return std::ranges::any_of(characters, [text](char c) { return text.find(c) != nowhere; });
}
constexpr size_t skip_blanks(std::string_view text, size_t at) {
  return skip_while(text, at, is_blank);
}
constexpr size_t skip_to_blank(std::string_view text, size_t at) {
  return skip_while(text, at, [](char c) { return !is_blank(c); });
}

// Just after the bracket that closes the one at `at`, or `nowhere`.
constexpr size_t skip_brackets(std::string_view text, size_t at, char open, char close) {
  for (size_t depth = 0; at < text.size(); ++at) {
    if (text[at] == open) {
      ++depth;
    } else if (text[at] == close && --depth == 0) {
      return at + 1;
    }
  }
  return nowhere;
}

// Whether `text`, in any case, is one of these lower-case words.
constexpr bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [text](std::string_view word) {
    return text.size() == word.size() && std::ranges::equal(text, word, {}, lower);
  });
}

// FNV-1a. Unlike std::hash it is the same in every build, as a saved state needs.
constexpr uint64_t stable_hash(std::string_view text) {
  uint64_t hash = 0xCBF29CE484222325;
  for (const char c : text) {
    hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001B3;
  }
  return hash;
}

}  // namespace jobctl::metrics
