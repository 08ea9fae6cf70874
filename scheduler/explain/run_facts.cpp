#include "scheduler/explain/run_facts.hpp"

#include "common/base/json_values.hpp"

namespace jobctl::explain {

const Json& RunFacts::section(const std::string& name) const {
  static const Json none;
  const Json& found = member(fingerprint, name);
  return found.is_object() && member(found, "unknown").is_string() ? none : found;
}

const Json& value_at(const Json& root, std::initializer_list<std::string> path) {
  const Json* value = &root;
  for (const std::string& name : path) {
    value = &member(*value, name);
  }
  return *value;
}

std::optional<double> number_at(const Json& root, std::initializer_list<std::string> path) {
  const Json& value = value_at(root, path);
  return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
}

std::string text_at(const Json& root, std::initializer_list<std::string> path) {
  const Json& value = value_at(root, path);
  if (value.is_null()) {
    return "";
  }
  return value.is_string() ? value.get<std::string>() : dump_json(value);
}

}  // namespace jobctl::explain
