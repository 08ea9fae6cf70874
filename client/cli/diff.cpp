#include <algorithm>

#include "client/cli/commands.hpp"
#include "client/cli/daemon_client.hpp"
#include "client/cli/differences.hpp"
#include "client/cli/output.hpp"
#include "client/cli/values.hpp"

namespace jobctl::cli {
namespace {

constexpr size_t hash_length = 64;

std::string side_text(const Json& difference, const char* side) {
  const Json& value = difference.at(side);
  if (value.is_null() || (value.is_structured() && value.empty())) {
    return "(none)";
  }
  if (difference.at("section") == "command") {
    return command_text(value);
  }
  if (difference.at("section") == "undeclared_data" && value.is_object()) {
    return member(value, "bytes").is_null() ? "read" : "read, " + size_text(value.at("bytes"));
  }
  if (difference.at("section") == "undeclared_data" &&
      exact_text(difference.at("key")).ends_with(".modified")) {
    return time_text(value);
  }
  const std::string text =
      brief_text(member(value, "version").is_string() ? value.at("version") : value);
  const bool is_hash =
      text.size() == hash_length && text.find_first_not_of("0123456789abcdef") == std::string::npos;
  return is_hash ? text.substr(0, 12) : text;
}

void print_code_diff(std::string_view text) {
  text.remove_suffix(1);
  for (const std::string_view line : split(text, '\n')) {
    Colour colour = Colour::none;
    if (line.starts_with("diff ") || line.starts_with("+++ ") || line.starts_with("--- ")) {
      colour = Colour::bold;
    } else if (line.starts_with('+') || line.starts_with('-')) {
      colour = line.starts_with('+') ? Colour::green : Colour::red;
    } else if (line.starts_with("@@")) {
      colour = Colour::cyan;
    }
    print(paint(line, colour) + "\n");
  }
}

// The saved configuration's values are params too, and are shown once.
bool repeats_a_param(const Json& difference, const Json& differences) {
  return difference.at("section") == "config" &&
         std::ranges::any_of(differences, [&](const Json& other) {
           return (other.at("section") == "params" && other.at("key") == difference.at("key")) ||
                  (other.at("section") == "seed" && difference.at("key") == "seed");
         });
}

// A value that is too long for a column gets a line for each side, after the table.
void print_differences(const Json& answer) {
  constexpr size_t widest_cell = 48;
  const std::string a = exact_text(answer.at("a"));
  const std::string b = exact_text(answer.at("b"));
  Table narrow({"DIFFERS", a, b});
  Table wide;
  bool has_narrow = false;
  for (const Json& difference : answer.at("differences")) {
    if (repeats_a_param(difference, answer.at("differences"))) {
      continue;
    }
    const auto [in_a, in_b] = sides_of(difference);
    if (std::max(in_a.size(), in_b.size()) > widest_cell) {
      wide.add({place_of(difference), {a, Colour::dim}, in_a});
      wide.add({"", {b, Colour::dim}, in_b});
    } else {
      narrow.add({place_of(difference), in_a, in_b});
      has_narrow = true;
    }
  }
  if (has_narrow) {
    narrow.print();
  }
  wide.print();
}

int run_diff(const Arguments& arguments) {
  const Json answer =
      DaemonClient().get({"diff"}, {{"a", arguments.words[0]}, {"b", arguments.words[1]}});
  if (arguments.json()) {
    print_json(answer);
    return 0;
  }
  print_differences(answer);
  const std::string code = exact_text(answer.at("code_diff"));
  if (!code.empty()) {
    print("\n");
    print_code_diff(code);
  } else if (answer.at("differences").empty()) {
    print("Nothing that was recorded differs.\n");
  }
  for (const Json& unknown : answer.at("unknown")) {
    for (const char* side : {"a", "b"}) {
      if (!unknown.at(side).is_null()) {
        print(printable(fmt::format("Not compared: {} of {} is unknown ({})", place_of(unknown),
                                    exact_text(answer.at(side)), exact_text(unknown.at(side)))) +
              "\n");
      }
    }
  }
  return 0;
}

}  // namespace

std::string place_of(const Json& difference) {
  const std::string key = exact_text(difference.at("key"));
  return exact_text(difference.at("section")) + (key.empty() ? "" : ".") + key;
}

std::pair<std::string, std::string> sides_of(const Json& difference) {
  std::pair sides(side_text(difference, "a"), side_text(difference, "b"));
  if (sides.first == sides.second) {
    sides = {dump_json(difference.at("a")), dump_json(difference.at("b"))};
  }
  return sides;
}

Subcommand diff_command() {
  return {.name = "diff",
          .synopsis = "RUN RUN",
          .summary = "Show all that differs between two runs",
          .least_words = 2,
          .most_words = 2,
          .run = run_diff};
}

}  // namespace jobctl::cli
