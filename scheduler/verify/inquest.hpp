#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "scheduler/bisect/bisect.hpp"
#include "scheduler/verify/plan.hpp"

namespace jobctl::verify {

// What is asked of the experiments.
struct Aim {
  std::string metric;
  std::optional<size_t> repeats;
  std::optional<size_t> most_runs;
};
JOBCTL_JSON_CONVERTIBLE(Aim);

// The metric of a speed gap, unless the jobs report one of that name.
constexpr std::string_view duration_metric = "duration";

// What an experiment keeps in its spec. Nothing else is stored.
struct Label {
  Strings swapped;  // each candidate's first key
  Aim aim;
  bool ran_alone = false;
  std::optional<Plan> plan;  // in the first
};
JOBCTL_JSON_CONVERTIBLE(Label);

struct Measured {
  store::RunRow row;
  std::map<std::string, double> metrics;
};

struct Experiment : Measured {
  Label label;
};

// Two runs and the experiments on them, oldest first.
struct Records {
  Measured a;
  Measured b;
  std::vector<Experiment> experiments;
  std::optional<Plan> plan;
};
Records load_records(daemon::Daemon& served, const std::string& a, const std::string& b);

// Where the experiments on one metric stand.
class Inquest {
 public:
  // The records have a plan, and outlive this. Throws not_found for a metric that a run lacks.
  Inquest(const Records& known, Aim wanted);

  const Plan& plan() const { return *records.plan; }
  std::optional<double> value_of(const Measured& run) const;
  // The experiments with exactly these swaps.
  std::vector<const Experiment*> runs_with(const bisect::Swaps& swaps) const;
  Keys keys_of(const bisect::Swaps& swaps) const;
  size_t runs_left() const;

  const Records& records;
  Aim aim;
  bisect::Question question;
  std::vector<const Experiment*> counted;  // those that have an answer, or will have one
  std::vector<bisect::Swaps> swaps_of_counted;
  Strings waiting;  // the unfinished runs of the whole group
  bisect::Decision decision;
};

}  // namespace jobctl::verify
