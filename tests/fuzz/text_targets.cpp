// The small parsers of words and lines.

#include <algorithm>
#include <cmath>

#include "common/base/json.hpp"
#include "common/base/placeholders.hpp"
#include "common/base/secrets.hpp"
#include "common/base/units.hpp"
#include "common/http/message.hpp"
#include "common/snapshot/ignore_rules.hpp"
#include "config/shell_words.hpp"
#include "tests/fuzz/targets.hpp"

namespace jobctl::fuzz {
namespace {

// The first line, and the rest.
std::pair<std::string, std::string> two_parts(std::string_view input) {
  const size_t end = std::min(input.find('\n'), input.size());
  return {std::string(input.substr(0, end)),
          std::string(input.substr(std::min(end + 1, input.size())))};
}

void read_shell(std::string_view input) {
  const auto [value, script] = two_parts(input);
  may_refuse([&] { substitute_command({"sh", "-c", script}, {{"x", value}}); });
  expect(substitute(script, {}) == script, "unknown placeholders stay");
  for (const config::Words& command : config::split_shell_script(script).commands) {
    for (const config::Word& word : command) {
      expect(word.begin <= word.end && word.end <= script.size(), "a word lies in its script");
    }
  }
  const auto quoted = config::split_shell_script("echo " + shell_quote(value)).commands;
  expect(quoted.size() == 1 && quoted[0].size() == 2 && quoted[0][1].text == value,
         "a quoted word reads back");
}

void read_units(std::string_view input) {
  if (const auto duration = parse_duration(input)) {
    expect(std::isfinite(duration->count()) && *duration >= Seconds(0), "a duration is a length");
    format_duration(*duration);
  }
  if (const auto size = parse_size(input)) {
    format_size(*size);
  }
  if (const auto number = parse_double(input)) {
    format_duration(Seconds(*number));
  }
}

void read_secrets(std::string_view input) {
  const char* end = input.data();
  for (const std::string_view secret : find_embedded_secrets(input)) {
    expect(secret.data() >= end, "secrets come in order");
    end = secret.data() + secret.size();
    expect(end <= input.data() + input.size(), "a secret lies in its text");
  }
  hide_secrets(input);
  const auto [name, value] = two_parts(input);
  is_secret(name, value);
}

void read_json(std::string_view input) {
  expect(try_parse_json(dump_json(input)) == Json(input), "any bytes cross JSON unchanged");
  if (const auto document = try_parse_json(input)) {
    dump_json(*document);
  }
}

void read_ignore_file(std::string_view input) {
  const auto [path, rules] = two_parts(input);
  const auto ignored = snapshot::IgnoreRules().with("", rules);
  ignored.verdict("a" + path, false);
  ignored.verdict("a" + path, true);
}

void read_http(std::string_view input) {
  may_refuse([&] {
    http::Request request;
    http::Request again;
    http::read_target(input, request);
    http::read_target(http::target_of(request), again);
    expect(request.path == again.path && request.query == again.query, "a target reads back");
  });
  http::error_from({.status = 400, .body = std::string(input)});
}

}  // namespace

std::vector<Target> text_targets() {
  return {
      {"shell",
       read_shell,
       {"a'b\necho {x} \"$A{x}\" '{x}' $(a `b {x}` $((1+{x}))) ${y:-{x}} > out # {x}",
        "E\ncat <<-'E' <<F | b && c 2>&1\n\t{x}\nE\n{x}\nF\n"}},
      {"units", read_units, {"2h30m", "1.5 hours", "1:30:00", "8 GB", "512MiB", "1e-4"}},
      {"secrets",
       read_secrets,
       {"HF_TOKEN\nhttps://me:pw@host/a?sig=abc&b=1", R"(api_key = "abcdefgh" --password x)",
        "Authorization: Bearer abcdefghijklmnopqrstuvwxyz hf_abcdefghijklmnopqrstuvwxyzabcdefgh"}},
      {"json", read_json, {R"({"a":["\udbff\udf80",1e5,null]})", "caf\xe9 \xf4\x8f\xbc\x80"}},
      {"ignore", read_ignore_file, {"/b/c.txt\n**/*.[a-t]x?\n!/a/**/c\\ \n[[:alpha:]]*/\r\n# c"}},
      {"http", read_http, {"/api/v1/runs/a%2Fb?group=a+b&all&q=%20", R"({"error":"no"})"}},
  };
}

}  // namespace jobctl::fuzz
