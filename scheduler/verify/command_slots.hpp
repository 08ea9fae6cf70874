#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/base/text.hpp"

namespace jobctl::verify {

// A flag with its values, or one other word.
struct Piece {
  std::string flag;  // its name as a param; empty for another word
  Strings values;    // without quotes; for another word, that word
  Strings words;     // as typed; in a script one text, with the blanks before it

  std::string text() const;
};

// A place in the command, with what each run has there.
struct Slot {
  std::vector<Piece> a;
  std::vector<Piece> b;

  // Empty unless it holds a flag, which it then does alone.
  std::string flag() const;
};

// Two commands side by side, so that each flag or word can be taken from either.
class CommandSlots {
 public:
  CommandSlots(const Strings& a, const Strings& b);

  const std::vector<Slot>& slots() const { return slots_; }
  Strings mix(const std::function<bool(const Slot&)>& takes_b) const;

 private:
  void add_unmatched(std::vector<Piece> a, std::vector<Piece> b);

  Strings shell_;  // `sh -c`, if both are plain scripts; the slots are then those of the scripts
  std::vector<Slot> slots_;
};

std::string text_of(const std::vector<Piece>& pieces);

}  // namespace jobctl::verify
