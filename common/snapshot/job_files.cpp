#include "common/snapshot/job_files.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "common/base/environment.hpp"
#include "common/base/json.hpp"
#include "common/base/secrets.hpp"
#include "common/base/text.hpp"

namespace jobctl::snapshot {
namespace {

// Key -> the text of its value.
StringMap yaml_fields(std::string_view text) {
  StringMap fields;
  std::string* value = nullptr;
  for (const std::string_view line : split(text, '\n')) {
    const size_t colon = line.find(':');
    if (colon != std::string_view::npos && line.find_first_of(" \t#-") != 0) {
      value = &fields[replace_all(to_lower(trim(line.substr(0, colon))), "-", "_")];
      value->append(line.substr(colon + 1));
    } else if (value != nullptr && !trim(line).starts_with('#')) {
      value->append("\n").append(line);
    }
  }
  return fields;
}

// Of the whole text, or else of a batch's first job.
StringMap json_fields(std::string_view text) {
  text.remove_prefix(std::min(text.find('{'), text.size()));
  auto json = try_parse_json(text);
  json = json ? json : try_parse_json(text.substr(0, text.find('\n')));
  StringMap fields;
  if (json && json->is_object()) {
    for (const auto& [key, value] : json->items()) {
      fields[key] = dump_json(value);
    }
  }
  return fields;
}

bool is_job_file_key(std::string_view key) {
  constexpr auto keys = std::to_array<std::string_view>(
      {"name",        "group",   "command",   "setup",       "workdir",    "params",  "seed",
       "seeds",       "data",    "outputs",   "checkpoints", "from",       "env",     "secrets",
       "provider",    "gpus",    "cpus",      "memory",      "nodes",      "image",   "spot",
       "priority",    "after",   "retries",   "timeout",     "kill_grace", "metrics", "in_place",
       "python_hook", "machine", "lr_scaling"});
  return std::ranges::count(keys, key) > 0 || key.starts_with("x_");
}

// A script that reads its sweep's file itself has neither `program`, `command` nor `job` in it.
bool is_sweep(const StringMap& fields) {
  return fields.contains("method") && fields.contains("parameters") &&
         (fields.contains("program") || fields.contains("command") || fields.contains("job"));
}

// A name is enough, since YAML has many ways to put the value beside it.
bool speaks_of_secrets(std::string text) {
  if (!find_embedded_secrets(text).empty()) {
    return true;
  }
  std::ranges::replace_if(
      text, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_' && c != '-'; }, ' ');
  return std::ranges::any_of(split_words(text), [](std::string_view word) {
    return word == "login" || word == "secrets" || is_secret_name(word);
  });
}

}  // namespace

JobFile judge_job_file(std::string_view name, std::string_view bytes) {
  constexpr size_t largest = 1024 * 1024;
  const bool is_json = name.ends_with(".json") || name.ends_with(".jsonl");
  if (!(is_json || name.ends_with(".yaml") || name.ends_with(".yml")) || bytes.size() > largest) {
    return JobFile::no;
  }
  // This leaves the same of every encoding.
  std::string text(bytes);
  std::erase_if(text, [](unsigned char c) { return c == 0 || c >= 0x80; });
  std::ranges::replace(text, '\r', '\n');
  if (is_json && !contains(text, "\"command\"") && !contains(text, "\"env\"") &&
      !contains(text, "\"method\"")) {
    return JobFile::no;
  }
  const StringMap fields =
      is_json || trim(text).starts_with('{') ? json_fields(text) : yaml_fields(text);
  if (is_sweep(fields)) {
    return speaks_of_secrets(text) ? JobFile::may_hold_secrets : JobFile::plain;
  }
  const std::string command = value_of(fields, "command");
  const std::string env = value_of(fields, "env");
  const bool has_command = trim(command).find_first_of(" \n[/") != std::string_view::npos;
  const bool has_secret = hide_secrets(env) != env || (!env.empty() && fields.contains("secrets"));
  // One key may be misspelt, where a secret is at stake.
  const auto strangers = std::ranges::count_if(
      fields, [](const auto& field) { return !is_job_file_key(field.first); });
  if (strangers == 0 ? !has_command && !has_secret : strangers > 1 || !has_command || !has_secret) {
    return JobFile::no;
  }
  return has_secret || speaks_of_secrets(text) ? JobFile::may_hold_secrets : JobFile::plain;
}

}  // namespace jobctl::snapshot
