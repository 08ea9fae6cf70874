#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "common/base/json_fwd.hpp"

// Finds which of the differences between two runs make the gap between them. The next experiment is
// a function of the earlier ones alone, so whoever has those can go on. docs/verify.md has the
// method.
namespace jobctl::bisect {

// The candidates that a run of A takes from B, in ascending order. A repeat of A has none.
using Swaps = std::vector<size_t>;

struct Question {
  double a = 0;
  double b = 0;
  bool is_time = false;   // in seconds; times always vary, and vary more when they are longer
  size_t candidates = 0;  // numbered from the most probable
  size_t suspects = 0;    // so many of the first are tried before the rest
  // At least two. Without it: two, and two more unless both give A's very value.
  std::optional<size_t> repeats;
  size_t most_runs = 0;
};

struct Trial {
  Swaps swaps;
  std::optional<double> value;  // empty if the run failed
};

enum class Outcome {
  open,            // more runs are wanted
  no_gap,          // A and B agree
  noise,           // B lies within A's own spread
  confirmed,       // `causes` reproduce the gap
  partial,         // they move the value, and not to B's
  unexplained,     // all candidates together do not move it towards B's
  unreproducible,  // A's repeats fail, or are far from A
  inconclusive,    // `causes` reproduced the gap once, and not when they were run again
  out_of_runs,     // `causes`, if there are any, hold the cause
};
JOBCTL_JSON_CONVERTIBLE(Outcome);

struct Decision {
  Outcome outcome = Outcome::open;
  Swaps next;
  size_t runs_wanted = 0;  // of `next`

  Swaps causes;
  // The part of the gap that they make, or for `unexplained` all that can run.
  std::optional<double> share;
  // Of several causes, what each makes alone; empty for one that fails alone.
  std::vector<std::optional<double>> shares_alone;
  bool scatters = false;  // with the causes the value varies from run to run, and A's does not
  Swaps failing;          // left out, since the run fails with them
};

// `trials` are in the order in which they were asked for.
Decision decide(const Question& question, const std::vector<Trial>& trials);

// If the job is repeatable, and one candidate is the cause.
size_t usual_runs(const Question& question);
// Enough for two causes of a repeatable job, or one of a noisy one.
size_t ample_runs(const Question& question);

}  // namespace jobctl::bisect
