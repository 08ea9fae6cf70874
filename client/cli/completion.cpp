#include <algorithm>
#include <array>
#include <set>

#include "client/cli/commands.hpp"
#include "client/cli/daemon_client.hpp"
#include "client/cli/output.hpp"
#include "client/cli/values.hpp"
#include "common/http/daemon_socket.hpp"
#include "config/settings.hpp"

namespace jobctl::cli {
namespace {

constexpr auto shell_scripts = std::to_array<std::pair<std::string_view, std::string_view>>({
    {
        "bash",
#include "completion_bash.inc"
    },
    {
        "zsh",
#include "completion_zsh.inc"
    },
    {
        "fish",
#include "completion_fish.inc"
    },
});

using Offers = std::set<std::string>;

Offers words_in(std::string_view text) {
  const auto words = split_words(text);
  return {words.begin(), words.end()};
}

// Of the newest runs or sweeps. A key press starts no daemon.
Offers listed_by_daemon(const std::string& route, const Strings& members) {
  Offers offers;
  if (!http::connect_to_home(config::home_folder(current_environment()))) {
    return offers;
  }
  for (const Json& item : DaemonClient().get({route})) {
    for (const std::string& name : members) {
      if (member(item, name).is_object()) {
        offers.merge(keys_of_all(Json::array({item}), name));
      } else {
        offers.insert(exact_text(member(item, name)));
      }
    }
  }
  return offers;
}

Offers provider_names() {
  Offers names;
  for (const auto& [name, provider] :
       config::load_settings(config::settings_file(current_environment())).providers) {
    names.insert(name);
  }
  return names;
}

Offers run_references() {
  Offers offers = listed_by_daemon("runs", {"id", "name"});
  offers.insert("last");
  return offers;
}

Offers values_for(const Option& option) {
  if (option.flag == "--group" || option.flag == "--metric") {
    return listed_by_daemon("runs", {option.flag == "--group" ? "group" : "metrics"});
  }
  if (option.flag == "--provider") {
    return provider_names();
  }
  if (option.flag == "--state") {
    return words_in("queued starting running succeeded failed cancelled stopped lost");
  }
  if (option.flag == "--after" || option.flag == "--from") {
    return run_references();
  }
  return contains(option.value_name, "|") ? words_in(replace_all(option.value_name, "|", " "))
                                          : Offers();
}

// `words` are those before the one being typed. The synopsis says what may follow.
Offers words_for(const Subcommand& subcommand, const Strings& words) {
  const std::string_view synopsis = subcommand.synopsis;
  if (words.size() >= subcommand.most_words) {
    return {};
  }
  if (contains(synopsis, "RUN")) {
    const bool takes_more = contains(synopsis, "RUN RUN") || contains(synopsis, "RUN [RUN") ||
                            subcommand.most_words == any_number;
    return words.empty() || takes_more ? run_references() : Offers();
  }
  if (contains(synopsis, "PROVIDER") || (subcommand.name == "providers" && !words.empty())) {
    return provider_names();
  }
  if (subcommand.name == "sweep" && !words.empty()) {
    return listed_by_daemon("sweeps", {"id"});
  }
  std::string spaced(synopsis);
  std::ranges::replace_if(spaced, [](char c) { return c == '|' || c == '[' || c == ']'; }, ' ');
  Offers actions = words.empty() ? words_in(spaced) : Offers();
  std::erase_if(actions, [](const std::string& word) {
    return word == "options" ||
           word.find_first_not_of("abcdefghijklmnopqrstuvwxyz") != std::string::npos;
  });
  return actions;
}

Offers offers_after(const Strings& before, std::string_view typed) {
  const std::vector<Subcommand> subcommands = all_subcommands();
  if (before.empty() || before == Strings{"help"}) {
    Offers names = words_in(typed.starts_with('-') ? "--help --version" : "help");
    for (const Subcommand& subcommand : subcommands) {
      names.emplace(subcommand.name);
    }
    return names;
  }
  const auto subcommand = std::ranges::find(subcommands, before.front(), &Subcommand::name);
  if (subcommand == subcommands.end() || std::ranges::count(before, "--") > 0) {
    return {};
  }
  Strings words;
  const Option* awaiting_value = nullptr;
  for (const std::string& word : Strings(before.begin() + 1, before.end())) {
    const auto option = std::ranges::find(subcommand->options, word, &Option::flag);
    // bash makes a word of the = in --flag=value.
    if (word == "=" || std::exchange(awaiting_value, nullptr) != nullptr) {
      continue;
    }
    if (option != subcommand->options.end() && !option->value_name.empty()) {
      awaiting_value = &*option;
    } else if (!word.starts_with('-')) {
      words.push_back(word);
    }
  }
  if (awaiting_value != nullptr) {
    return values_for(*awaiting_value);
  }
  if (!typed.starts_with('-')) {
    return words_for(*subcommand, words);
  }
  Offers flags = words_in("--json --help");
  for (const Option& option : subcommand->options) {
    flags.emplace(option.flag);
  }
  return flags;
}

void print_offers(Strings line) {
  const std::string typed = line.empty() ? "" : line.back();
  line.resize(line.empty() ? 0 : line.size() - 1);
  Offers offers = offers_after(line, typed);
  // A sweep starts with an action or with a file, which the shell offers only if we do not.
  if (line == Strings{"sweep"} && !typed.starts_with('-')) {
    std::error_code unreadable;
    for (const auto& entry : fs::directory_iterator(".", unreadable)) {
      if (entry.path().extension() == ".yaml" || entry.path().extension() == ".yml") {
        offers.insert(entry.path().filename());
      }
    }
  }
  for (const std::string& offer : offers) {
    // Names come from jobs, and bash inserts an offer without quotes.
    if (!offer.empty() && offer.starts_with(typed) && shell_quote(offer) == offer) {
      print(offer + "\n");
    }
  }
}

int run_completion(const Arguments& arguments) {
  const std::string& shell = arguments.words.front();
  if (shell == "words") {
    print_offers(arguments.command);
    return 0;
  }
  for (const auto& [name, script] : shell_scripts) {
    if (name == shell) {
      print(script);
      return 0;
    }
  }
  throw bad_input("there is completion for bash, zsh and fish, but not for '{}'", shell);
}

}  // namespace

Subcommand completion_command() {
  return {.name = "completion",
          .synopsis = "bash|zsh|fish",
          .summary = "Print the script that completes jobctl's commands in that shell",
          .least_words = 1,
          .most_words = 1,
          .run = run_completion,
          .takes_command = true};
}

}  // namespace jobctl::cli
