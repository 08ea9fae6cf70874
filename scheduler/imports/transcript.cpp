#include "scheduler/imports/transcript.hpp"

#include <algorithm>
#include <unordered_set>

#include "common/base/error.hpp"
#include "common/base/json_values.hpp"
#include "common/base/secrets.hpp"
#include "common/base/text.hpp"
#include "scheduler/imports/cloud_logging.hpp"
#include "scheduler/imports/notebook.hpp"
#include "scheduler/metrics/numbers.hpp"
#include "scheduler/metrics/scan.hpp"

namespace jobctl::imports {
namespace {

// The end of the decimal fraction that starts at `at` and is a whole value; else `at`.
size_t end_of_fraction(std::string_view line, size_t at) {
  size_t end = at;
  const auto number = metrics::read_quantity(line, end);
  const bool is_whole_value = end == line.size() || metrics::is_among(line[end], " \t\r\n,;|)]}");
  return number && !number->integer && is_whole_value ? end : at;
}

// A measurement such as "ms/token: 12.34567" has a secret's name, but is none.
void append_without_secrets(std::string& out, std::string_view line) {
  size_t done = 0;
  for (size_t at = 0; (at = line.find_first_of("=:", at)) != std::string_view::npos;) {
    const size_t value = metrics::skip_blanks(line, at + 1);
    at = end_of_fraction(line, value);
    if (at > value) {
      out += hide_secrets(line.substr(done, value - done));
      out += line.substr(value, at - value);
      done = at;
    }
  }
  out += hide_secrets(line.substr(done));
}

// Up to and with a newline or a return; a private key's lines go together.
std::string_view first_piece(std::string_view text) {
  const size_t end = metrics::skip_while(text, 0, [](char c) { return c != '\n' && c != '\r'; });
  const std::string_view line = text.substr(0, end + 1);
  if (!contains(line, "-----BEGIN") || !contains(line, "PRIVATE KEY")) {
    return line;
  }
  constexpr size_t longest_key = 16 << 10;
  const size_t close = text.substr(0, longest_key).find("-----END");
  return close == std::string_view::npos ? line : text.substr(0, std::max(line.size(), close));
}

// The search is slow, and most lines of a log differ from an earlier one only in their digits.
std::string without_secrets(std::string_view text) {
  constexpr size_t most_shapes = 20'000;
  std::unordered_set<std::string> harmless_shapes;
  std::string shape;
  std::string out;
  out.reserve(text.size() + 1);
  while (!text.empty()) {
    const std::string_view piece = first_piece(text);
    text.remove_prefix(piece.size());
    shape = piece;
    std::ranges::replace_if(shape, metrics::is_digit, '0');
    if (harmless_shapes.contains(shape)) {
      out += piece;
    } else if (hide_secrets(piece) != piece) {
      append_without_secrets(out, piece);
    } else {
      out += piece;
      if (harmless_shapes.size() == most_shapes) {
        harmless_shapes.clear();
      }
      harmless_shapes.insert(shape);
    }
  }
  return out;
}

// A list of reports, such as the `log_history` of a Trainer's trainer_state.json.
std::optional<std::string> lines_of_reports(const Json& document) {
  const Json& reports = document.is_array() ? document : member(document, "log_history");
  if (!reports.is_array() || reports.empty() || !std::ranges::all_of(reports, &Json::is_object)) {
    return std::nullopt;
  }
  std::string text;
  for (const Json& report : reports) {
    text += dump_json(report) + "\n";
  }
  return text;
}

// Python writes NaN and Infinity bare, which JSON does not allow.
std::string with_non_finite_quoted(std::string_view text) {
  std::string quoted;
  bool in_string = false;
  for (size_t at = 0; at < text.size();) {
    const std::string_view rest = text.substr(at);
    const auto words = {"NaN", "Infinity", "-Infinity"};
    const auto* const word =
        in_string
            ? words.end()
            : std::ranges::find_if(words, [&](const char* each) { return rest.starts_with(each); });
    if (word != words.end()) {
      quoted += fmt::format("\"{}\"", *word);
      at += std::string_view(*word).size();
      continue;
    }
    const size_t length = rest.front() == '\\' ? 2 : 1;
    in_string = in_string != (rest.front() == '"');
    quoted += rest.substr(0, length);
    at += length;
  }
  return quoted;
}

Json document_in(std::string_view content) {
  auto document = try_parse_json(content);
  if (!document && (contains(content, "NaN") || contains(content, "Infinity"))) {
    document = try_parse_json(with_non_finite_quoted(content));
  }
  return std::move(document).value_or(Json());
}

Transcript by_format(std::string text, const std::string& name) {
  const std::string_view content = trim(text);
  const bool may_be_json = content.starts_with('{') || content.starts_with('[');
  const Json document = may_be_json ? document_in(content) : Json();
  if (document.contains("nbformat") || member(document, "cells").is_array()) {
    return read_notebook(document, name);
  }
  if (name.ends_with(".ipynb") ||
      (document.is_null() && may_be_json && contains(content.substr(0, 4096), "\"cell_type\""))) {
    throw bad_input(
        "{} is an incomplete or damaged notebook, or nests more than 200 levels; download it again",
        name);
  }
  if (auto lines = read_cloud_logging(content, document, name)) {
    return {.text = std::move(*lines), .is_in_order = true};
  }
  if (const std::string head = to_lower(content.substr(0, 15));
      head.starts_with("<!doctype html") || head.starts_with("<html")) {
    throw bad_input("{} is a web page; download the raw log or notebook", name);
  }
  auto reports = lines_of_reports(document);
  return {.text = reports ? std::move(*reports) : std::move(text)};
}

}  // namespace

Transcript transcript_of(std::string text, const std::string& name) {
  Transcript transcript = by_format(std::move(text), name);
  transcript.text = without_secrets(transcript.text);
  transcript.failure = hide_secrets(transcript.failure);
  if (!transcript.text.ends_with('\n')) {
    transcript.text += '\n';
  }
  return transcript;
}

}  // namespace jobctl::imports
