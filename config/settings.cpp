#include "config/settings.hpp"

#include <algorithm>
#include <cmath>

#include "config/document.hpp"
#include "config/values.hpp"
#include "config/word_lists.hpp"

namespace jobctl::config {
namespace {

// `own_name`, if it is set; or else `below` in an XDG folder or in that folder's usual place.
fs::path located_by(const Environment& environment, std::string_view own_name,
                    std::string_view xdg_name, std::string_view usual, std::string_view below) {
  const std::string home = value_of(environment, "HOME");
  fs::path path = value_of(environment, own_name);
  // The XDG specification has relative values ignored.
  const fs::path xdg = value_of(environment, xdg_name);
  if (path.native().starts_with("~/") && !home.empty()) {
    path = home + path.native().substr(1);
  } else if (path.empty() && xdg.is_absolute()) {
    path = xdg / below;
  } else if (path.empty() && !home.empty()) {
    path = fs::path(home) / usual / below;
  }
  return path.empty() ? path : absolute_from({}, fs::absolute(path));
}

void check_key_known(const Node& field, const Strings& known) {
  if (std::ranges::find(known, field.key) == known.end()) {
    throw unknown_key(field, known);
  }
}

std::string read_card(const Node& node) {
  if (const auto index = parse_integer(node.text); index && *index >= 0) {
    return std::to_string(*index);
  }
  const std::string kind = to_upper(node.text.substr(0, 4));
  if (kind != "GPU-" && kind != "MIG-") {
    throw expected(node, "a card's index or its UUID, as `nvidia-smi -L` lists them");
  }
  return kind + to_lower(node.text.substr(4));
}

std::optional<Strings> read_cards(const Node& node) {
  const std::string word = to_lower(node.text);
  if (is_one_of(word, "all none no off false")) {
    return word == "all" ? std::nullopt : std::optional(Strings());
  }
  if (parse_integer(word)) {
    throw node.error(fmt::format(
        "{0} may be a count or an index; list the cards, as in [{0}], or write none", word));
  }
  Strings cards;
  for (const Node& item : read_words(node)) {
    cards.push_back(read_card(item));
    if (std::ranges::count(cards, cards.back()) > 1) {
      throw item.error(fmt::format("the card {} is listed twice", cards.back()));
    }
  }
  return cards;
}

double read_price(const Node& node) {
  const auto price = parse_double(trim(node.text));
  if (!price || !std::isfinite(*price) || *price < 0) {
    throw expected(node, "a price such as 0.35");
  }
  return *price;
}

void read_local_key(LocalSettings& local, const Node& field) {
  if (field.key == "slots") {
    local.slots = read_int(field, 1, 1'000'000);
  } else if (field.key == "gpus") {
    local.gpus = read_cards(field);
  } else if (field.key == "memory") {
    local.memory = read_size(field);
  } else {
    local.share_busy_gpus = read_bool(field);
  }
}

// It ends the name of a program, jobctl-provider-TYPE.
std::string read_type(const Node& node) {
  constexpr size_t longest = 64;
  std::string type = to_lower(read_label(node));
  if (type.size() > longest ||
      type.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") != std::string::npos) {
    throw expected(node, "a type of letters, digits, - and _, such as gcp");
  }
  return type;
}

Seconds read_period(const Node& node) {
  constexpr Seconds shortest{0.01};
  const Seconds period = read_duration(node);
  if (period < shortest) {
    throw expected(node, "a duration of at least 0.01s");
  }
  return period;
}

void read_remote_key(ProviderSettings& provider, const Node& field) {
  if (field.key == "default_timeout") {
    provider.default_timeout = read_period(field);
  } else if (field.key == "poll_interval") {
    provider.poll_interval = read_period(field);
  } else if (field.key == "plugin_timeout") {
    provider.plugin_timeout = read_period(field);
  } else {
    provider.options[field.key] = document_to_json(field);
  }
}

ProviderSettings read_provider(const Node& entry, bool is_local) {
  ProviderSettings provider{.type = std::string(is_local ? local_provider : "")};
  for (const Node& field : read_fields(entry)) {
    if (is_local) {
      check_key_known(field, {"type", "slots", "gpus", "memory", "share_busy_gpus", "max_running",
                              "price_per_hour"});
    }
    if (field.is_null()) {
      continue;
    }
    if (field.key == "type") {
      provider.type = read_type(field);
    } else if (field.key == "max_running") {
      provider.max_running = read_int(field, 0);
    } else if (field.key == "price_per_hour" && field.is_map()) {
      for (const Node& machine : field.items) {
        provider.machine_prices[machine.key] = read_price(machine);
      }
    } else if (field.key == "price_per_hour") {
      provider.price_per_hour = read_price(field);
    } else if (is_local) {
      read_local_key(provider.local, field);
    } else {
      read_remote_key(provider, field);
    }
  }
  if (provider.type.empty()) {
    throw entry.error("the provider needs a type" +
                      did_you_mean(entry.key, {std::string(local_provider)}));
  }
  // Two of them would hand out the same cores and cards.
  if (is_local != (provider.type == local_provider)) {
    throw entry.error("the provider named local, and no other, has the type local");
  }
  return provider;
}

void read_providers(Settings& settings, const Node& node) {
  if (!node.is_map()) {
    throw node.error("expected providers by name, as in `local: {slots: 8}`");
  }
  bool has_local = false;
  for (const Node& entry : node.items) {
    const bool is_local = to_lower(entry.key) == local_provider;
    if (is_local && std::exchange(has_local, true)) {
      throw entry.error("this provider is given twice; keep one");
    }
    if (entry.key.empty() || entry.key.find_first_of(" ,/:") != std::string::npos) {
      throw error_at(entry.place(), "a provider's name is one word without , / or :");
    }
    settings.providers[is_local ? std::string(local_provider) : entry.key] =
        read_provider(entry, is_local);
  }
}

}  // namespace

fs::path home_folder(const Environment& environment) {
  fs::path home =
      located_by(environment, "JOBCTL_HOME", "XDG_STATE_HOME", ".local/state", "jobctl");
  if (home.empty()) {
    throw bad_input("jobctl has no folder for its state; set HOME or JOBCTL_HOME");
  }
  return home;
}

fs::path settings_file(const Environment& environment) {
  return located_by(environment, "JOBCTL_CONFIG", "XDG_CONFIG_HOME", ".config",
                    "jobctl/config.yaml");
}

Settings load_settings(const fs::path& file) {
  Settings settings;
  std::error_code ignored;
  if (fs::status(file, ignored).type() == fs::file_type::not_found) {
    return settings;
  }
  for (const Node& field : read_fields(read_yaml_file(file, file))) {
    if (is_one_of(field.key, "slots gpus memory share_busy_gpus max_running local")) {
      throw error_at(
          field.place(),
          fmt::format(
              "unknown key '{}' at the top; write it as in `providers: {{local: {{slots: 4}}}}`",
              field.key));
    }
    check_key_known(field, {"runs_dir", "min_free", "python_hook", "providers"});
    if (field.is_null()) {
      continue;
    }
    if (field.key == "runs_dir") {
      settings.runs_dir = read_path(field, fs::absolute(file).parent_path(), own_variable("HOME"));
    } else if (field.key == "min_free") {
      settings.min_free = read_size(field);
    } else if (field.key == "python_hook") {
      settings.python_hook = read_bool(field);
    } else {
      read_providers(settings, field);
    }
  }
  return settings;
}

}  // namespace jobctl::config
