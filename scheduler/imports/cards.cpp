#include "scheduler/imports/cards.hpp"

#include <array>
#include <map>

#include <re2/re2.h>

#include "common/base/error.hpp"
#include "common/base/json.hpp"
#include "common/base/text.hpp"

namespace jobctl::imports {
namespace {

constexpr int64_t most_cards = 64;

struct CardPattern {
  std::string_view hint;  // spares the search on other lines
  re2::RE2 pattern;       // its groups are the card's number, which may be empty, and its name
};

const auto& card_patterns() {
  static const std::array<CardPattern, 7> patterns{{
      // TensorFlow
      {"pci bus id", {R"(device: (\d+), name: ([^,]+), pci bus id)"}},
      {"major: ", {R"(()name: (.+?) major: \d)"}},
      {"computeCapability", {R"(()name: (.+?) computeCapability)"}},
      // nvidia-smi, and with -L
      {" | 0000", {R"(\| +(\d+) +(\S.*?) +(?:On|Off) +\| +[0-9A-Fa-f]+:[0-9A-Fa-f]{2}:)"}},
      {"(UUID: GPU", {R"(GPU (\d+): (.+?) \(UUID)"}},
      // Lightning and Ultralytics
      {"CUDA device ('", {R"(()CUDA device \('(.+?)'\))"}},
      {"MiB)", {R"(CUDA:(\d+) \((.+?), \d+MiB\))"}},
  }};
  return patterns;
}

}  // namespace

Json cards_as_typed(std::string_view typed) {
  const std::string_view model = trim(typed.substr(0, typed.find(':')));
  if (const std::string word = to_lower(trim(typed));
      word == "none" || word == "0" || word == "cpu") {
    return Json::array();
  }
  const auto count =
      contains(typed, ":") ? parse_integer(trim(typed.substr(typed.find(':') + 1))) : 1;
  // 4090 is a model, and 2 is not.
  if (model.empty() || parse_double(model).value_or(1000) < 100 || !count || *count < 1 ||
      *count > most_cards) {
    throw bad_input("--gpu takes a model (T4), up to {} of them (T4:2) or none, not '{}'",
                    most_cards, typed);
  }
  return std::vector<Json>(static_cast<size_t>(*count), {{"name", model}});
}

Json cards_named_in(const Rank& rank) {
  static const re2::RE2 capability(R"(compute ?[cC]apability: (\d+\.\d+))");
  std::map<int64_t, Json> cards;
  for (const Line* line : rank.lines) {
    const re2::StringPiece text(line->raw.data(), line->raw.size());
    for (const auto& [hint, pattern] : card_patterns()) {
      std::string number;
      std::string name;
      if (!contains(line->raw, hint) || !re2::RE2::PartialMatch(text, pattern, &number, &name)) {
        continue;
      }
      Json& card = cards[std::min(parse_integer(number).value_or(0), most_cards)];
      // nvidia-smi cuts long names short.
      if (!name.ends_with("...") || card.is_null()) {
        card["name"] = trim(replace_all(name, "...", ""));
      }
      if (std::string version; re2::RE2::PartialMatch(text, capability, &version)) {
        card["compute_capability"] = version;
      }
    }
  }
  Json section;
  for (auto& [number, card] : cards) {
    section.push_back(std::move(card));
  }
  return section;
}

}  // namespace jobctl::imports
