#include "config/saved_config.hpp"

#include <algorithm>

#include "common/base/json_values.hpp"
#include "common/base/secrets.hpp"
#include "config/document.hpp"
#include "config/job_keys.hpp"
#include "config/locations.hpp"

namespace jobctl::config {
namespace {

constexpr size_t most_saved_values = 2000;
constexpr std::string_view hidden_value = "(hidden)";

bool has_no_map(const Node& node) {
  return !node.is_map() && std::ranges::all_of(node.items, has_no_map);
}

// As it would be typed in an override: [64,64].
std::string override_text(const Node& node) {
  if (node.is_scalar()) {
    return node.is_null() ? "null" : node.text;
  }
  Strings items;
  std::ranges::transform(node.items, std::back_inserter(items), override_text);
  return node.is_map() ? "{}" : "[" + join(items, ",") + "]";
}

void flatten_into(Json& section, const std::string& name, const Node& node, bool in_secret) {
  if (node.items.empty() || has_no_map(node)) {
    const std::string text = override_text(node);
    // ${oc.env:TOKEN} only says where the secret is.
    const bool hides = (in_secret || is_secret(node.key, text)) && !node.is_null() &&
                       (!text.starts_with("${") || contains(text, ","));
    section[name] = hides ? std::string(hidden_value) : text;
    return;
  }
  const bool holds_secrets = in_secret || node.key == "secrets" || node.key == "credentials";
  for (size_t i = 0; i < node.items.size(); ++i) {
    const Node& item = node.items[i];
    const std::string part = node.is_map() ? item.key : std::to_string(i);
    flatten_into(section, name.empty() ? part : fmt::format("{}.{}", name, part), item,
                 holds_secrets);
  }
}

bool is_unknown_section(const Json& section) {
  return !section.is_object() || (section.size() == 1 && section.contains("unknown"));
}

}  // namespace

Json config_section(const Json& sent) {
  const Json& yaml = member(sent, "yaml");
  if (sent.size() != 1 || !yaml.is_string()) {
    return sent;
  }
  try {
    const Node document = parse_yaml_document(yaml.get<std::string>(), ".hydra/config.yaml");
    Json section = Json::object();
    if (!document.is_map() && !document.is_null()) {
      throw document.error("expected names with values");
    }
    if (!document.items.empty()) {
      flatten_into(section, "", document, false);
    }
    if (section.size() > most_saved_values) {
      throw document.error(fmt::format("it has more than {} values", most_saved_values));
    }
    return section;
  } catch (const Error& error) {
    return {{"unknown", error.what()}};
  }
}

void adopt_config(PreparedRun& run, const Json& section) {
  if (is_unknown_section(section)) {
    return;
  }
  for (const auto& [key, value] : section.items()) {
    const std::string name = normal_param_name(key);
    const std::string text = value.is_string() ? value.get<std::string>() : dump_json(value);
    const bool is_outranked = name == "seed" && run.seed;
    if (is_outranked || !run.params.emplace(name, text).second) {
      continue;
    }
    const std::string last_part = name.substr(name.rfind('.') + 1);
    if (name == "seed") {
      run.seed = parse_integer(text);
    }
    if (last_part == "seed" && run.seed && parse_integer(text) == run.seed) {
      run.seed_params.push_back(name);
    } else if (is_output_location(last_part, text)) {
      run.location_params.push_back(name);
    }
  }
}

}  // namespace jobctl::config
