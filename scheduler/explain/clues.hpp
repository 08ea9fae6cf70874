#pragma once

#include <string>
#include <vector>

#include "scheduler/explain/suspect.hpp"

namespace jobctl::explain {

// The differences that speak for one cause, each with its weight.
class Clues {
 public:
  // One with no weight is dropped.
  void add(std::string name, std::string text, double on_results, double on_speed = 0);

  bool empty() const { return clues_.empty(); }
  // Of the heaviest, and those nearly as heavy: "lr and momentum".
  std::string names() const;
  // The heaviest one's text.
  std::string lead() const;
  // With the greatest weights, and the heaviest clues as evidence. Empty without a clue.
  Suspicion accuse(std::string cause, std::string summary, std::string advice) const;

 private:
  struct Clue {
    std::string name;
    std::string text;
    double on_results = 0;
    double on_speed = 0;

    double weight() const { return on_results > 0 ? on_results : on_speed; }
  };

  std::vector<Clue> clues_;  // the heaviest first
};

}  // namespace jobctl::explain
