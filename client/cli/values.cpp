#include "client/cli/values.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "common/base/text.hpp"
#include "common/base/units.hpp"

namespace jobctl::cli {

std::string exact_text(const Json& value) {
  if (value.is_null()) {
    return "";
  }
  return value.is_string() ? value.get<std::string>() : dump_json(value);
}

std::string brief_text(const Json& value) {
  if (value.is_array()) {
    Strings items;
    for (const Json& item : value) {
      items.push_back(brief_text(item));
    }
    return join(items, " ");
  }
  if (!value.is_number_float()) {
    return value.is_object() ? pairs_text(value) : exact_text(value);
  }
  const auto number = value.get<double>();
  const bool reads_better_whole = std::abs(number) >= 1e4 && std::abs(number) < 1e12;
  return reads_better_whole ? fmt::format("{:.0f}", number) : fmt::format("{:.5g}", number);
}

std::string duration_text(const Json& seconds) {
  return seconds.is_number() ? format_duration(seconds.get<Seconds>()) : "";
}

std::string time_text(const Json& timestamp) {
  return timestamp.is_number() ? format_local_time(timestamp.get<Timestamp>()) : "";
}

std::string size_text(const Json& bytes) {
  return bytes.is_number() ? format_size(bytes.get<uint64_t>()) : "";
}

std::string cost_text(const Json& amount) {
  if (!amount.is_number()) {
    return "";
  }
  const auto value = amount.get<double>();
  return value > 0 && value < 0.005 ? "<0.01" : fmt::format("{:.2f}", value);
}

std::string command_text(const Json& argv) {
  const auto words = argv.get<Strings>();
  const bool was_a_string = words.size() == 3 && words[0] == "sh" && words[1] == "-c";
  return was_a_string ? words[2] : shell_join(words);
}

std::string lr_scaling_text(const Json& scaled) {
  return scaled.is_null() ? ""
                          : fmt::format("{} x {} = {} ({}, {})", brief_text(scaled.at("from")),
                                        brief_text(scaled.at("factor")),
                                        brief_text(scaled.at("to")), exact_text(scaled.at("rule")),
                                        count_of(scaled.at("workers").get<size_t>(), "worker"));
}

std::string pairs_text(const Json& object) {
  Strings pairs;
  for (const auto& [name, value] : object.items()) {
    if (!value.is_null()) {
      pairs.push_back(fmt::format("{}={}", name, brief_text(value)));
    }
  }
  return join(pairs, " ");
}

std::set<std::string> keys_of_all(const Json& items, const std::string& name) {
  std::set<std::string> keys;
  for (const Json& item : items) {
    for (const auto& entry : item.at(name).items()) {
      keys.insert(entry.key());
    }
  }
  return keys;
}

std::set<std::string> varying_keys(const Json& items, const std::string& name) {
  std::set<std::string> keys = keys_of_all(items, name);
  std::erase_if(keys, [&](const std::string& key) {
    return std::ranges::all_of(items.get_ref<const Json::array_t&>(), [&](const Json& item) {
      return member(item.at(name), key) == member(items.front().at(name), key);
    });
  });
  return keys;
}

}  // namespace jobctl::cli
