#pragma once

#include <string>

#include "scheduler/verify/inquest.hpp"

// What the experiments have shown, in sentences.
namespace jobctl::verify {

class Wording {
 public:
  explicit Wording(const Inquest& inquest) : inquest_(inquest), decision_(inquest.decision) {}

  // `unswappable` has those of the plan, and what the experiments' fingerprints have added.
  std::string summary(const std::vector<Unswappable>& unswappable) const;
  // Of some of the causes.
  std::string summary_of_part(const bisect::Swaps& part) const;
  // "A with param lr from B: loss 0.7, 0.7 (runs x, y)"; empty if there is no such run.
  std::string experiment(const bisect::Swaps& swaps) const;

 private:
  std::string value(double number) const;
  std::string values(const bisect::Swaps& swaps) const;
  std::string gap() const;
  std::string whats(const bisect::Swaps& swaps) const;
  bool acts_only_together() const;
  std::string causes_found() const;
  std::string nothing_found() const;
  std::string not_reproduced() const;
  std::string failures() const;

  const Inquest& inquest_;
  const bisect::Decision& decision_;
};

// All candidates that can run.
bisect::Swaps all_that_run(const Inquest& inquest);

}  // namespace jobctl::verify
