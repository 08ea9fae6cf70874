#include "scheduler/metrics/counters.hpp"

#include "scheduler/metrics/scan.hpp"

namespace jobctl::metrics {
namespace {

std::optional<Progress> read_progress(std::string_view text, size_t& at) {
  size_t end = at;
  const auto number = is_digit(char_at(text, at)) ? read_number(text, end) : std::nullopt;
  const auto count = number && number->integer ? whole_number(number->value) : std::nullopt;
  const char next = char_at(text, end);
  const bool is_in_file_name = is_among(next, ".-") && is_alphanumeric(char_at(text, end + 1));
  if (!count || is_alphanumeric(next) || next == '_' || next == '%' || is_in_file_name) {
    return std::nullopt;
  }
  at = end;
  if (const size_t slash = skip_blanks(text, end); char_at(text, slash) == '/') {
    end = skip_blanks(text, slash + 1);
    if (const auto total = read_count(text, end)) {
      at = end;
      return Progress{*count, *total};
    }
  }
  return Progress{*count};
}

// What follows the first of confusion counts such as "[9000 100 50 850]": two more at least.
bool is_list_of_counts(std::string_view text, size_t at) {
  const auto parts = [](char c) { return is_among(c, " ,"); };
  const size_t second = skip_while(text, at, parts);
  const size_t third = skip_while(text, skip_while(text, second, is_digit), parts);
  return is_digit(char_at(text, second)) && is_digit(char_at(text, third));
}

bool read_bracketed_counter(std::string_view text, size_t& at, LineFacts& facts) {
  size_t end = skip_blanks(text, at + 1);
  const auto progress = read_progress(text, end);
  if (!progress) {
    return false;
  }
  const char next = char_at(text, end);
  if (progress->total > 0) {
    // Of "[1/5][10/100]" the first is the epoch.
    if (facts.position && !facts.epoch) {
      facts.epoch = facts.position->count;
    }
    facts.position = progress;
  } else if (next == ']' && char_at(text, end + 1) == '[') {
    facts.epoch = progress->count;
  } else if (next == ']' && at == 0) {
    facts.step = progress;
  } else if (next == ',' && at == 0) {
    end = skip_blanks(text, end + 1);
    const auto batch = read_count(text, end);
    // Not the last row of a matrix: "[50, 850]]".
    if (!batch || char_at(text, end) != ']' || is_among(char_at(text, end + 1), "],")) {
      return false;
    }
    facts.epoch = progress->count;
    facts.position = Progress{*batch};
  } else {
    return false;
  }
  at = end;
  return true;
}

}  // namespace

std::optional<Progress> read_counter_value(std::string_view text, size_t& at) {
  size_t end = is_among(char_at(text, at), "[#(") ? skip_blanks(text, at + 1) : at;
  const auto progress = read_progress(text, end);
  if (progress && text[at] == '[' && is_list_of_counts(text, end)) {
    return std::nullopt;
  }
  if (progress) {
    at = end + (text[at] == '(' && char_at(text, end) == ')' ? 1 : 0);
  }
  return progress;
}

void set_counter(Counter counter, Progress progress, LineFacts& facts) {
  if (counter == Counter::epoch) {
    facts.epoch = progress.count;
  } else if (counter == Counter::step) {
    facts.step = progress;
  } else if (facts.epoch || progress.total > 0) {  // "batch: 32" alone is a batch size
    facts.position = progress;
  }
}

bool read_unnamed_counter(std::string_view text, size_t& at, LineFacts& facts) {
  if (text[at] == '[') {
    return read_bracketed_counter(text, at, facts);
  }
  size_t end = at;
  const auto progress = at == 0 ? read_progress(text, end) : std::nullopt;
  if (progress && progress->total > 0) {
    facts.position = progress;
  } else if (progress && text.substr(end).starts_with(":\t")) {
    facts.step = progress;
  } else {
    return false;
  }
  at = end;
  return true;
}

}  // namespace jobctl::metrics
