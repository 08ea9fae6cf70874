#include "scheduler/imports/cloud_logging.hpp"

#include <algorithm>
#include <functional>
#include <vector>

#include "common/base/error.hpp"
#include "common/base/json_values.hpp"
#include "common/base/text.hpp"
#include "scheduler/metrics/log_line.hpp"
#include "scheduler/metrics/stamps.hpp"

namespace jobctl::imports {
namespace {

struct CloudEntry {
  std::optional<Timestamp> time;
  std::string lines;
};
using CloudEntries = std::vector<CloudEntry>;

// `field` takes a CSV download's name of a column, such as "resource.labels.task_name".
CloudEntry entry_from(const std::function<std::string(std::string_view)>& field) {
  const std::string severity = field("severity");
  const std::string stamp = field("timestamp");
  std::string prefix = (severity == "DEFAULT" || severity.empty() ? "" : severity + "\t") + stamp;
  if (const std::string task = field("resource.labels.task_name");
      !metrics::split_log_line(task + "\t").worker.empty()) {
    prefix += "\t" + task;
  } else if (const std::string pod = field("resource.labels.pod_name"); !pod.empty()) {
    prefix += fmt::format("\t[pod/{}/{}]", pod, field("resource.labels.container_name"));
  }
  std::string message;
  for (const char* name : {"textPayload", "jsonPayload.message", "jsonPayload"}) {
    message = message.empty() ? field(name) : message;
  }
  if (message.ends_with('\n')) {
    message.pop_back();
  }
  CloudEntry entry{metrics::parse_stamp(stamp)};
  for (const std::string_view line : split(message, '\n')) {
    entry.lines += fmt::format("{}\t{}\n", prefix, line);
  }
  return entry;
}

CloudEntry entry_from_json(const Json& object) {
  return entry_from([&](std::string_view path) {
    const Json* value = &object;
    for (const std::string_view key : split(path, '.')) {
      value = &member(*value, std::string(key));
    }
    if (value->is_null()) {
      return std::string();
    }
    return value->is_string() ? value->get<std::string>() : dump_json(*value);
  });
}

bool names_payload(std::string_view text) {
  return contains(text, "textPayload") || contains(text, "jsonPayload");
}

CloudEntries entries_of_json_lines(std::string_view text, const std::string& name) {
  CloudEntries entries;
  size_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (const auto object = try_parse_json(line)) {
      entries.push_back(entry_from_json(*object));
    } else if (!trim(line).empty()) {
      throw bad_input("{}:{}: this log entry is not valid JSON; download the log again", name,
                      number);
    }
  }
  return entries;
}

// Takes one record of RFC 4180 off `text`. Empty if a quote is never closed.
Strings take_record(std::string_view& text, char separator) {
  Strings cells(1);
  bool quoted = false;
  size_t at = 0;
  for (; at < text.size() && (quoted || text[at] != '\n'); ++at) {
    if (quoted && text.substr(at).starts_with("\"\"")) {
      cells.back() += text[at++];
    } else if (text[at] == '"' && (quoted || cells.back().empty())) {
      quoted = !quoted;
    } else if (text[at] == separator && !quoted) {
      cells.emplace_back();
    } else {
      cells.back() += text[at];
    }
  }
  text.remove_prefix(std::min(at + 1, text.size()));
  return quoted ? Strings() : cells;
}

CloudEntries entries_of_csv(std::string_view text, const std::string& name) {
  const std::string_view whole = text;
  const size_t first_separator = text.find_first_of(",;\t");
  const char separator = first_separator == std::string_view::npos ? ',' : text[first_separator];
  const Strings columns = take_record(text, separator);
  CloudEntries entries;
  while (std::ranges::count(columns, "timestamp") > 0 && !text.empty()) {
    const std::string_view before = whole.substr(0, whole.size() - text.size());
    const Strings cells = take_record(text, separator);
    if (cells.empty()) {
      throw bad_input("{}:{}: a quote is never closed; download the log again", name,
                      1 + std::ranges::count(before, '\n'));
    }
    if (!std::ranges::all_of(cells, &std::string::empty)) {
      entries.push_back(entry_from([&](std::string_view column) {
        const auto index = std::ranges::find(columns, column) - columns.begin();
        return index < std::min(std::ssize(columns), std::ssize(cells)) ? cells[index] : "";
      }));
    }
  }
  return entries;
}

CloudEntries entries_of(std::string_view text, const Json& document, const std::string& name) {
  const std::string_view head = text.substr(0, 16 << 10);
  const std::string_view first_line = text.substr(0, text.find('\n'));
  if (!names_payload(head) || !contains(head, "timestamp")) {
    return {};
  }
  if (const Json& list = document.is_array() ? document : member(document, "entries");
      list.is_array()) {
    CloudEntries entries;
    std::ranges::transform(list, std::back_inserter(entries), entry_from_json);
    return entries;
  }
  if (text.starts_with('[') && trim(text.substr(1)).starts_with('{')) {
    throw bad_input("{} is incomplete or damaged JSON; download the log again", name);
  }
  if (!names_payload(first_line)) {
    return {};
  }
  return text.starts_with('{') ? entries_of_json_lines(text, name) : entries_of_csv(text, name);
}

}  // namespace

std::optional<std::string> read_cloud_logging(std::string_view text, const Json& document,
                                              const std::string& name) {
  CloudEntries entries = entries_of(text, document, name);
  if (entries.empty()) {
    return std::nullopt;
  }
  if (entries.front().time > entries.back().time) {
    std::ranges::reverse(entries);
  }
  // An export to a bucket is in no order at all.
  std::vector<std::pair<std::optional<Timestamp>, size_t>> order;
  for (const CloudEntry& entry : entries) {
    order.emplace_back(entry.time, order.size());
  }
  std::ranges::sort(order);
  std::string lines;
  for (const auto& [time, index] : order) {
    lines += entries[index].lines;
  }
  return lines;
}

}  // namespace jobctl::imports
