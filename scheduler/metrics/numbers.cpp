#include "scheduler/metrics/numbers.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "scheduler/metrics/scan.hpp"

namespace jobctl::metrics {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

std::optional<Number> read_non_finite(std::string_view text, size_t& at) {
  const size_t end = skip_while(text, at, [](char c) { return is_alphanumeric(c) || c == '_'; });
  const std::string_view word = text_from(text, at).substr(0, end - at);
  if (!is_one_of(word, {"nan", "inf", "infinity"})) {
    return std::nullopt;
  }
  at = end;
  return Number{lower(word[0]) == 'n' ? std::numeric_limits<double>::quiet_NaN() : infinity};
}

bool is_thousands_group(std::string_view text, size_t at) {
  return char_at(text, at) == ',' && skip_while(text, at + 1, is_digit) == at + 4;
}

size_t skip_exponent(std::string_view text, size_t at) {
  if (lower(char_at(text, at)) != 'e') {
    return at;
  }
  const size_t digits = at + (is_among(char_at(text, at + 1), "+-") ? 2 : 1);
  return is_digit(char_at(text, digits)) ? skip_while(text, digits, is_digit) : at;
}

double decimal_value(std::string_view written) {
  std::array<char, 64> without_commas;
  if (written.size() <= without_commas.size() && written.find(',') != nowhere) {
    written = {without_commas.data(),
               std::ranges::remove_copy(written, without_commas.data(), ',').out};
  }
  double value = 0;
  if (std::from_chars(written.begin(), written.end(), value).ec != std::errc()) {
    return written.find('-') == nowhere ? infinity : 0;
  }
  return value;
}

std::optional<Number> read_decimal(std::string_view text, size_t& at) {
  size_t end = skip_while(text, at, is_digit);
  if (end == at && (text[at] != '.' || !is_digit(char_at(text, at + 1)))) {
    return std::nullopt;
  }
  if (end - at <= 3 && text[at] != '0') {
    while (is_thousands_group(text, end)) {
      end += 4;
    }
  }
  const size_t whole_end = end;
  if (char_at(text, end) == '.' &&
      (is_digit(char_at(text, end + 1)) || is_among(char_at(text, end + 1), ",)]") ||
       skip_exponent(text, end + 1) > end + 1)) {
    end = skip_while(text, end + 1, is_digit);
  }
  const std::string_view mantissa = text.substr(at, end - at);
  end = skip_exponent(text, end);

  Number number{.value = decimal_value(text.substr(at, end - at)), .integer = end == whole_end};
  if (number.value != std::floor(number.value)) {
    const auto significant = text_from(mantissa, mantissa.find_first_not_of("0."));
    number.fraction_digits = static_cast<int>(std::ranges::count_if(significant, is_digit));
  }
  at = end;
  return number;
}

bool is_scalar_wrapper(std::string_view name) {
  return name.starts_with("np.") || name.starts_with("numpy.") ||
         is_one_of(name, {"tensor", "tf.tensor", "metatensor", "array", "devicearray"});
}

// Bounded, so that a line full of unclosed wrappers costs linear time.
std::string_view wrapper_window(std::string_view text, size_t at) {
  return text.substr(0, at + 200);
}

std::optional<Number> read_call_wrapper(std::string_view text, size_t& at) {
  const size_t open = skip_while(text, at, [](char c) { return is_alphanumeric(c) || c == '.'; });
  if (char_at(text, open) != '(' || !is_scalar_wrapper(text.substr(at, open - at))) {
    return std::nullopt;
  }
  size_t inner = skip_while(text, open + 1, [](char c) { return c == '['; });
  const bool in_list = inner > open + 1;
  const auto number = read_number(text, inner);
  const size_t end = skip_brackets(text, open, '(', ')');
  if (!number || end == nowhere || !is_among(char_at(text, inner), in_list ? "]" : ",)")) {
    return std::nullopt;
  }
  at = end;
  return number;
}

std::optional<Number> read_tensorflow_repr(std::string_view text, size_t& at) {
  constexpr std::string_view key = "numpy=";
  const size_t found = text.find(key, at);
  if (found == nowhere || text.find('>', at) < found) {
    return std::nullopt;
  }
  size_t end = found + key.size();
  const auto number = read_number(text, end);
  if (!number || char_at(text, end) != '>') {
    return std::nullopt;
  }
  at = end + 1;
  return number;
}

// `at` itself if no unit follows.
size_t skip_unit(std::string_view text, size_t at) {
  const bool spaced = char_at(text, at) == ' ';
  const size_t start = at + (spaced ? 1 : 0);
  if (char_at(text, start) == '%') {
    return start + 1;
  }
  const size_t end = skip_while(text, start, [](char c) { return is_letter(c) || c == '/'; });
  const char next = char_at(text, end);
  const size_t after = skip_blanks(text, end);
  const bool starts_a_name = is_among(char_at(text, after), ":=") || is_digit(next) || next == '_';
  if (end == start || starts_a_name) {
    return at;
  }
  const std::string_view unit = text.substr(start, end - start);
  const std::string_view last_part = unit.substr(unit.rfind('/') + 1);
  const bool is_rate = last_part != unit && !(spaced && is_digit(char_at(text, after))) &&
                       is_one_of(last_part, {"s", "sec", "it", "step", "batch", "epoch"});
  const bool known = is_one_of(unit, {"s", "ms", "us", "ns", "sec", "secs", "seconds", "minutes",
                                      "kb", "mb", "gb", "kib", "mib", "gib", "db"});
  const bool known_if_attached = !spaced && is_one_of(unit, {"m", "min", "h", "k", "g", "x"});
  return is_rate || known || known_if_attached ? end : at;
}

bool ends_a_quantity(std::string_view text, size_t at) {
  const char next = char_at(text, at);
  const char second = char_at(text, at + 1);
  if (is_alphanumeric(next) || next == '_' || next == '*') {
    return next == '*' && !is_alphanumeric(second);
  }
  if (next == ':' || next == '/') {
    return !is_digit(second);
  }
  if (next == '.' || next == '-') {
    return !is_alphanumeric(second);
  }
  return !text_from(text, at).starts_with(" * ");
}

}  // namespace

std::optional<Number> read_number(std::string_view text, size_t& at) {
  const char sign = char_at(text, at);
  size_t end = at + (sign == '-' || sign == '+' ? 1 : 0);
  if (end >= text.size()) {
    return std::nullopt;
  }
  auto number = is_letter(text[end]) ? read_non_finite(text, end) : read_decimal(text, end);
  if (number) {
    number->value = sign == '-' ? -number->value : number->value;
    at = end;
  }
  return number;
}

std::optional<Number> read_scalar(std::string_view text, size_t& at) {
  if (const auto number = read_number(text, at)) {
    return number;
  }
  if (text_from(text, at).starts_with("<tf.Tensor")) {
    return read_tensorflow_repr(wrapper_window(text, at), at);
  }
  return read_call_wrapper(wrapper_window(text, at), at);
}

std::optional<Number> read_quantity(std::string_view text, size_t& at) {
  const char first = char_at(text, at);
  const bool enclosed = is_quote(first) || first == '[';
  size_t end = at + (enclosed ? 1 : 0);
  auto number = read_scalar(text, end);
  if (!number) {
    return std::nullopt;
  }
  const size_t unit_end = skip_unit(text, end);
  number->has_unit = unit_end > end;
  end = unit_end;
  if (enclosed && (char_at(text, end++) != (first == '[' ? ']' : first) || number->integer)) {
    return std::nullopt;
  }
  // "0,5" is a half or a list, but not 0.
  const bool goes_on = number->integer && !number->has_unit && char_at(text, end) == ',' &&
                       is_digit(char_at(text, end + 1));
  if (goes_on || !ends_a_quantity(text, end)) {
    return std::nullopt;
  }
  at = end;
  return number;
}

std::optional<int64_t> read_count(std::string_view text, size_t& at) {
  constexpr size_t most_digits = 15;
  const size_t end = skip_while(text, at, is_digit);
  if (end == at || end - at > most_digits) {
    return std::nullopt;
  }
  int64_t count = 0;
  for (; at < end; ++at) {
    count = count * 10 + (text[at] - '0');
  }
  return count;
}

std::optional<int64_t> whole_number(double value) {
  if (std::abs(value) <= 0x1p53 && value == std::floor(value)) {
    return static_cast<int64_t>(value);
  }
  return std::nullopt;
}

}  // namespace jobctl::metrics
