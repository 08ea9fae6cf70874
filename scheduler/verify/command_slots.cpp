#include "scheduler/verify/command_slots.hpp"

#include <algorithm>
#include <map>

#include "common/base/placeholders.hpp"
#include "config/command_line.hpp"
#include "scheduler/analysis/line_diff.hpp"

namespace jobctl::verify {
namespace {

// By where they begin.
std::map<size_t, config::Argument> flags_of(const config::CommandLine& line) {
  std::map<size_t, config::Argument> flags;
  for (const config::Invocation& invocation : line.invocations) {
    for (const config::Argument& argument : invocation.arguments) {
      if (!argument.name.empty()) {
        flags.emplace(argument.begin, argument);
      }
    }
  }
  return flags;
}

std::vector<Piece> pieces_of_words(const Strings& command) {
  const auto flags = shell_script_index(command) ? std::map<size_t, config::Argument>()
                                                 : flags_of(config::parse_command_line(command));
  std::vector<Piece> pieces;
  for (size_t at = 0; at < command.size();) {
    const auto flag = flags.find(at);
    const size_t end = flag == flags.end() ? at + 1 : flag->second.end;
    Piece& piece =
        pieces.emplace_back(flag == flags.end() ? Piece{.values = {command[at]}}
                                                : Piece{flag->second.name, flag->second.values});
    while (at < end) {
      piece.words.push_back(command[at++]);
    }
  }
  return pieces;
}

std::vector<Piece> pieces_of_script(const Strings& command) {
  const std::string& script = command.back();
  const auto flags = flags_of(config::parse_command_line(command));
  std::vector<Piece> pieces;
  size_t done = 0;
  const auto add = [&](Piece piece, size_t end) {
    piece.words = {(done == 0 ? " " : "") + script.substr(done, end - done)};
    pieces.push_back(std::move(piece));
    done = end;
  };
  // Operators, line ends, comments and redirections.
  const auto add_what_is_before = [&](size_t begin) {
    const size_t last = begin == 0 ? std::string::npos : script.find_last_not_of(" \t", begin - 1);
    if (last != std::string::npos && last >= done) {
      add({}, last + 1);
    }
  };
  for (const config::Words& words : config::split_shell_script(script).commands) {
    for (const config::Word& word : words) {
      if (word.begin < done) {
        continue;
      }
      add_what_is_before(word.begin);
      if (const auto flag = flags.find(word.begin); flag != flags.end()) {
        add({flag->second.name, flag->second.values}, flag->second.end);
      } else {
        add({.values = {word.text}}, word.end);
      }
    }
  }
  add_what_is_before(script.size());
  return pieces;
}

// All before the script, if the command ends in a plain one.
Strings shell_of(const Strings& command) {
  const auto index = config::parse_command_line(command).script_index;
  return index == command.size() - 1 ? Strings(command.begin(), command.end() - 1) : Strings();
}

// Flags of one name match, whatever their values.
Strings keys_to_match(const std::vector<Piece>& pieces) {
  Strings keys;
  for (const Piece& piece : pieces) {
    keys.push_back(piece.flag.empty() ? "word " + piece.text() : "flag " + piece.flag);
  }
  return keys;
}

}  // namespace

std::string Piece::text() const {
  const std::string typed = join(words, " ");
  return typed.substr(std::min(typed.find_first_not_of(" \t"), typed.size()));
}

std::string Slot::flag() const {
  return (a.empty() ? b : a).front().flag;
}

std::string text_of(const std::vector<Piece>& pieces) {
  Strings texts;
  std::ranges::transform(pieces, std::back_inserter(texts), &Piece::text);
  return join(texts, " ");
}

CommandSlots::CommandSlots(const Strings& a, const Strings& b)
    : shell_(shell_of(a) == shell_of(b) ? shell_of(a) : Strings()) {
  const auto pieces_of = shell_.empty() ? pieces_of_words : pieces_of_script;
  const std::vector<Piece> of_a = pieces_of(a);
  const std::vector<Piece> of_b = pieces_of(b);
  const Strings keys_a = keys_to_match(of_a);
  const Strings keys_b = keys_to_match(of_b);
  auto changes =
      analysis::changes_between({keys_a.begin(), keys_a.end()}, {keys_b.begin(), keys_b.end()});
  changes.push_back({of_a.size(), of_a.size(), of_b.size(), of_b.size()});
  auto next_a = of_a.begin();
  auto next_b = of_b.begin();
  for (const analysis::Change& change : changes) {
    while (next_a != of_a.begin() + static_cast<ptrdiff_t>(change.a_begin)) {
      slots_.push_back({{*next_a++}, {*next_b++}});
    }
    const auto end_a = of_a.begin() + static_cast<ptrdiff_t>(change.a_end);
    const auto end_b = of_b.begin() + static_cast<ptrdiff_t>(change.b_end);
    add_unmatched({std::exchange(next_a, end_a), end_a}, {std::exchange(next_b, end_b), end_b});
  }
}

// Each flag gets a slot. Other words are paired one by one if their numbers agree; else those that
// stand together stay together, as `nice -n 5` has to.
void CommandSlots::add_unmatched(std::vector<Piece> a, std::vector<Piece> b) {
  const auto take_words = [](std::vector<Piece>& pieces) {
    const auto end = std::ranges::find_if_not(pieces, &std::string::empty, &Piece::flag);
    std::vector<Piece> words(pieces.begin(), end);
    pieces.erase(pieces.begin(), end);
    return words;
  };
  while (!a.empty() || !b.empty()) {
    for (; !a.empty() && !a.front().flag.empty(); a.erase(a.begin())) {
      slots_.push_back({.a = {a.front()}});
    }
    for (; !b.empty() && !b.front().flag.empty(); b.erase(b.begin())) {
      slots_.push_back({.b = {b.front()}});
    }
    Slot words{take_words(a), take_words(b)};
    if (words.a.size() != words.b.size()) {
      slots_.push_back(std::move(words));
      continue;
    }
    for (size_t i = 0; i < words.a.size(); ++i) {
      slots_.push_back({{words.a[i]}, {words.b[i]}});
    }
  }
}

Strings CommandSlots::mix(const std::function<bool(const Slot&)>& takes_b) const {
  Strings words;
  for (const Slot& slot : slots_) {
    for (const Piece& piece : takes_b(slot) ? slot.b : slot.a) {
      words.insert(words.end(), piece.words.begin(), piece.words.end());
    }
  }
  if (shell_.empty()) {
    return words;
  }
  Strings command = shell_;
  const std::string script = join(words, "");
  command.push_back(script.substr(script.starts_with(' ') ? 1 : 0));
  return command;
}

}  // namespace jobctl::verify
