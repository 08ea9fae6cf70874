#include "scheduler/imports/transcript.hpp"

#include <algorithm>

#include "common/base/error.hpp"
#include "common/base/json_values.hpp"
#include "common/base/secrets.hpp"
#include "common/base/text.hpp"
#include "scheduler/imports/cloud_logging.hpp"
#include "scheduler/imports/notebook.hpp"
#include "scheduler/metrics/numbers.hpp"

namespace jobctl::imports {
namespace {

// A measurement such as "ms/token: 12.34567" has a secret's name, but is none.
void append_without_secrets(std::string& out, std::string_view line) {
  while (true) {
    const std::string hidden = hide_secrets(line);
    size_t end = static_cast<size_t>(std::ranges::mismatch(line, hidden).in1 - line.begin());
    const auto number = metrics::read_quantity(line, end);
    if (!number || number->integer) {
      out += hidden;
      return;
    }
    out += line.substr(0, end);
    line.remove_prefix(end);
  }
}

std::string without_secrets(std::string text) {
  if (hide_secrets(text) == text) {
    return text;
  }
  std::string out;
  std::string_view rest = text;
  while (!rest.empty()) {
    size_t end = std::min(rest.find_first_of("\r\n"), rest.size() - 1) + 1;
    if (const std::string_view line = rest.substr(0, end);
        contains(line, "-----BEGIN") && contains(line, "PRIVATE KEY")) {
      constexpr size_t longest_key = 16 << 10;
      const size_t close = rest.substr(0, longest_key).find("-----END");
      end = close == std::string_view::npos ? end : std::max(end, close);
    }
    append_without_secrets(out, rest.substr(0, end));
    rest.remove_prefix(end);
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

Transcript by_format(std::string text, const std::string& name) {
  const std::string_view content = trim(text);
  const bool may_be_json = content.starts_with('{') || content.starts_with('[');
  const Json document = may_be_json ? try_parse_json(content).value_or(Json()) : Json();
  if (document.contains("nbformat") || member(document, "cells").is_array()) {
    return read_notebook(document, name);
  }
  if (name.ends_with(".ipynb") ||
      (document.is_null() && may_be_json && contains(content.substr(0, 4096), "\"cell_type\""))) {
    throw bad_input("{} is an incomplete or damaged notebook; download it again", name);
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
  transcript.text = without_secrets(std::move(transcript.text));
  transcript.failure = hide_secrets(transcript.failure);
  if (!transcript.text.ends_with('\n')) {
    transcript.text += '\n';
  }
  return transcript;
}

}  // namespace jobctl::imports
