#pragma once

#include <set>
#include <string>

#include "common/base/json_values.hpp"

// The API's values in words. Null is always the empty text.
namespace jobctl::cli {

// A string as it is, anything else as JSON.
std::string exact_text(const Json& value);
// Numbers to five significant digits, and lists with spaces between their items.
std::string brief_text(const Json& value);
std::string duration_text(const Json& seconds);
std::string time_text(const Json& timestamp);
std::string size_text(const Json& bytes);
// In the currency of the settings' prices.
std::string cost_text(const Json& amount);
// As it would be typed.
std::string command_text(const Json& argv);
// "0.1 x 4 = 0.4 (linear, 4 workers)"
std::string lr_scaling_text(const Json& scaled);
// "lr=0.1 epochs=3"
std::string pairs_text(const Json& object);

// All the keys that the items' objects of this name have.
std::set<std::string> keys_of_all(const Json& items, const std::string& name);
// Those of them whose value is not the same in every item.
std::set<std::string> varying_keys(const Json& items, const std::string& name);

}  // namespace jobctl::cli
