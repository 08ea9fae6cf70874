#include "scheduler/imports/given_fingerprint.hpp"

#include <algorithm>

#include "common/base/error.hpp"
#include "common/base/json_values.hpp"
#include "common/base/secrets.hpp"
#include "common/base/text.hpp"

namespace jobctl::imports {
namespace {

constexpr std::string_view usual_sections =
    "cpu memory gpus os limits python packages libraries env data code";

bool is_text_or_null(const Json& value) {
  return value.is_string() || value.is_null();
}

bool is_sound_code(const Json& code) {
  const Json& git = member(code, "git");
  return member(code, "hash").is_string() &&
         (git.is_null() || (git.contains("commit") && member(git, "dirty").is_boolean()));
}

bool is_sound_input(const Json& input) {
  return input.is_object() && (!input.contains("files") || input.at("files").is_number());
}

// As far as the readers of a fingerprint rely on it.
bool has_its_shape(const std::string& name, const Json& section) {
  if (section.is_null() || (section.size() == 1 && member(section, "unknown").is_string())) {
    return true;
  }
  if (name == "gpus") {
    return section.is_array() && std::ranges::all_of(section, [](const Json& card) {
             return card.is_object() && is_text_or_null(member(card, "name"));
           });
  }
  if (!section.is_object()) {
    return std::ranges::count(split_words(usual_sections), name) == 0;
  }
  if (name == "cpu") {
    return std::ranges::all_of(member(section, "flags"), &Json::is_string);
  }
  if (name == "packages") {
    return std::ranges::all_of(section, [](const Json& version) {
      return is_text_or_null(version) || version.contains("unknown");
    });
  }
  if (name == "env") {
    return std::ranges::all_of(section, is_text_or_null);
  }
  if (name == "data") {
    return std::ranges::all_of(section, is_sound_input);
  }
  return name != "code" || is_sound_code(section);
}

void hide_secret_values(Json& env) {
  for (auto&& [name, value] : env.items()) {
    if (value.is_string()) {
      const auto text = value.get<std::string>();
      value = is_secret(name, text) ? "***" : hide_secrets(text);
    }
  }
}

}  // namespace

Json read_fingerprint(std::string_view text, const std::string& name) {
  const Json document = try_parse_json(text).value_or(Json());
  if (document.is_null() && trim(text).starts_with('{')) {
    throw bad_input(
        "{} is incomplete or damaged JSON; save the output of `jobctl fingerprint --json` again",
        name);
  }
  Json sections = document.contains("fingerprint") ? document.at("fingerprint") : document;
  if (std::ranges::none_of(split_words(usual_sections),
                           [&](auto section) { return sections.contains(std::string(section)); })) {
    throw bad_input(
        "{} is not the output of `jobctl fingerprint --json`; a list of packages goes to "
        "--packages",
        name);
  }
  for (const auto& [key, section] : sections.items()) {
    if (!has_its_shape(key, section)) {
      throw bad_input("{}: the section '{}' is not as `jobctl fingerprint --json` writes it", name,
                      key);
    }
  }
  if (member(sections, "env").is_object()) {
    hide_secret_values(sections["env"]);
  }
  return sections;
}

}  // namespace jobctl::imports
