#include "scheduler/bisect/bisect.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <exception>
#include <numeric>

#include "common/base/json.hpp"
#include "scheduler/analysis/statistics.hpp"

namespace jobctl::bisect {

JOBCTL_JSON_NAMES(Outcome, open, no_gap, noise, confirmed, partial, unexplained, unreproducible,
                  inconclusive, out_of_runs)

namespace {

using analysis::Sample;

constexpr size_t repeats_if_exact = 2;
constexpr size_t repeats_if_noisy = 4;
constexpr size_t most_replicates = 3;
// The part of the gap by which a run may miss, and still have reproduced it.
constexpr double slack_of_results = 0.05;
constexpr double slack_of_times = 0.25;
constexpr double widest_slack = 0.4;
constexpr double least_share = 0.1;

// Unwinds the search, which can then be written as if every run were at hand.
struct RunsWanted : std::exception {
  RunsWanted(Swaps wanted, size_t runs) : swaps(std::move(wanted)), count(runs) {}
  Swaps swaps;
  size_t count;
};

double root_of(size_t count) {
  return std::sqrt(static_cast<double>(count));
}

// How far 95% of the values lie from the true mean, for all that the sample tells.
double wobble_of(const Sample& sample) {
  const auto interval = analysis::mean_interval_95(sample);
  return interval ? ((*interval)[1] - (*interval)[0]) / 2 * root_of(sample.size()) : 0;
}

double least_wobble_of_time(double seconds) {
  return 0.02 + 0.05 * seconds;
}

Swaps with_first(Swaps swaps, const Swaps& others, size_t count) {
  swaps.insert(swaps.end(), others.begin(), others.begin() + static_cast<ptrdiff_t>(count));
  std::ranges::sort(swaps);
  return swaps;
}

Swaps without(Swaps swaps, size_t candidate) {
  std::erase(swaps, candidate);
  return swaps;
}

// The least count in (low, high] for which it holds. It does for `high`, and does not for `low`.
template <typename Holds>
size_t least_count(size_t low, size_t high, const Holds& holds) {
  while (high - low > 1) {
    const size_t middle = low + (high - low) / 2;
    (holds(middle) ? high : low) = middle;
  }
  return high;
}

class Search {
 public:
  Search(const Question& question, const std::vector<Trial>& trials)
      : question_(question),
        trials_(trials),
        is_about_finiteness_(std::isfinite(question.a) != std::isfinite(question.b)),
        a_(level_of(question.a)),
        b_(level_of(question.b)),
        target_(b_) {}

  Decision decide() {
    try {
      decision_.outcome = search();
    } catch (const RunsWanted& wanted) {
      if (trials_.size() + wanted.count > question_.most_runs) {
        decision_.outcome = Outcome::out_of_runs;
      } else {
        decision_.next = wanted.swaps;
        decision_.runs_wanted = wanted.count;
      }
    }
    return decision_;
  }

 private:
  // Where only one run has diverged, the gap is whether a run does.
  double level_of(double value) const {
    if (is_about_finiteness_) {
      return std::isfinite(value) == std::isfinite(question_.b) ? 1 : 0;
    }
    return value;
  }

  // Those of the first `count` runs that gave a value. Later runs never change an earlier choice.
  Sample take(const Swaps& swaps, size_t count) const {
    Sample sample;
    size_t seen = 0;
    for (const Trial& trial : trials_) {
      if (trial.swaps == swaps && seen < count) {
        ++seen;
        if (trial.value && std::isfinite(level_of(*trial.value))) {
          sample.add(level_of(*trial.value));
        }
      }
    }
    if (seen < count) {
      throw RunsWanted(swaps, count - seen);
    }
    return sample;
  }

  double wobble_with_floor(const Sample& sample) const {
    return std::max(wobble_of(sample), question_.is_time ? least_wobble_of_time(sample.mean()) : 0);
  }

  // How far one more run may lie from the sample's mean.
  double reach_of(const Sample& sample) const {
    return wobble_with_floor(sample) * root_of(sample.size() + 1) / root_of(sample.size());
  }

  double share_of(double value) const { return (value - base_.mean()) / (b_ - base_.mean()); }
  double least_slack() const { return question_.is_time ? slack_of_times : slack_of_results; }

  Outcome search() {
    const double least_gap = question_.is_time ? least_wobble_of_time(std::min(a_, b_)) : 0;
    if (!std::isfinite(a_) || std::abs(b_ - a_) <= least_gap) {
      return Outcome::no_gap;
    }
    if (!measure_a()) {
      return Outcome::unreproducible;
    }
    if (std::abs(b_ - base_.mean()) <= reach_of(base_)) {
      return Outcome::noise;
    }
    pool_.resize(question_.candidates);
    std::iota(pool_.begin(), pool_.end(), 0);
    if (question_.suspects > 0 && question_.suspects < pool_.size()) {
      if (reproduces(with_first({}, pool_, question_.suspects))) {
        pool_.resize(question_.suspects);
        return narrow(0);
      }
    }
    leave_out_what_fails();
    if (pool_.empty()) {
      return unless_noise(Outcome::unexplained);
    }
    if ((is_noisy() || !reproduces(pool_)) && !aim_at_what_all_give()) {
      return unless_noise(Outcome::unexplained);
    }
    return narrow(question_.suspects);
  }

  // B is just outside the spread one time in twenty, so where nothing moves the value, look again.
  Outcome unless_noise(Outcome outcome) const {
    return std::abs(b_ - base_.mean()) <= 1.5 * reach_of(base_) ? Outcome::noise : outcome;
  }

  bool is_noisy() const { return wobble_ > 0; }

  // False if A does not reproduce itself.
  bool measure_a() {
    base_ = take({}, question_.repeats.value_or(repeats_if_exact));
    const bool is_exact = base_.size() > 1 && base_.mean() == a_ && wobble_with_floor(base_) == 0;
    if (!question_.repeats && base_.size() > 0 && !is_exact) {
      base_ = take({}, repeats_if_noisy);
    }
    if (base_.size() < 2) {
      return false;
    }
    const double shift = (base_.mean() - a_) / (b_ - a_);
    if (std::abs(base_.mean() - a_) <= 2 * reach_of(base_)) {
      base_.add(a_);
    } else if (question_.is_time ? shift > 0.5 : std::abs(shift) > 0.25) {
      return false;
    }
    wobble_ = base_wobble_ = wobble_with_floor(base_);
    return true;
  }

  void leave_out_what_fails() {
    const auto fails = [&](size_t count) {
      return take(with_first({}, pool_, count), 1).size() == 0;
    };
    while (!pool_.empty() && fails(pool_.size())) {
      const size_t culprit = pool_[least_count(0, pool_.size(), fails) - 1];
      decision_.failing.push_back(culprit);
      std::erase(pool_, culprit);
    }
  }

  bool differs_from_a(const Sample& sample) const {
    return std::abs(sample.mean() - base_.mean()) >
           std::hypot(wobble_ / root_of(sample.size()), base_wobble_ / root_of(base_.size()));
  }

  bool is_like_b(const Sample& sample) const {
    const double miss = 1 - share_of(sample.mean());
    return (question_.is_time ? miss : std::abs(miss)) <= least_slack() ||
           std::abs(sample.mean() - b_) <=
               wobble_ * root_of(sample.size() + 1) / root_of(sample.size());
  }

  // B is one noisy value, and may owe something to what cannot be swapped, so the search is for
  // what all candidates give together. False if that is nothing.
  bool aim_at_what_all_give() {
    Sample all = take(pool_, is_noisy() ? most_replicates : 1);
    if (!is_noisy() && all.mean() != base_.mean()) {
      all = take(pool_, take(pool_, 2).deviation() > 0 ? most_replicates : 2);
    }
    if (all.deviation() > 3 * base_.deviation().value_or(0)) {
      wobble_ = std::max(wobble_, wobble_of(all));
    }
    target_ = all.mean();
    decision_.share = share_of(target_);
    decision_.scatters = base_wobble_ == 0 &&
                         wobble_ > widest_slack * std::abs(target_ - base_.mean()) &&
                         is_like_b(all);
    return decision_.scatters || (differs_from_a(all) && *decision_.share >= least_share);
  }

  // By how much of the way to the target the value misses it.
  double miss_of(const Sample& sample) const {
    const double miss = (target_ - sample.mean()) / (target_ - base_.mean());
    return question_.is_time ? miss : std::abs(miss);
  }

  double blur() const { return wobble_ / std::abs(target_ - base_.mean()); }
  double slack() const { return std::clamp(2 * blur(), least_slack(), widest_slack); }

  // A run is repeated only while noise could have put it on the wrong side.
  bool reproduces(const Swaps& swaps) const {
    const Sample first = take(swaps, 1);
    if (first.size() == 0) {
      return false;
    }
    if (decision_.scatters) {
      return first.mean() != base_.mean() && take(swaps, 2).deviation() > wobble_ / 1000;
    }
    for (size_t count = 1;; ++count) {
      const double miss = miss_of(take(swaps, count));
      if (count == most_replicates || std::abs(miss - slack()) >= blur() / root_of(count)) {
        return miss <= slack();
      }
    }
  }

  // The shortest start of the pool that reproduces the gap ends in a cause. With that one kept, the
  // same finds the next, whether the two add up or act only together. The first `cleared` of the
  // pool have been tried.
  Outcome narrow(size_t cleared) {
    Swaps found;
    const auto suffices = [&](size_t count) {
      const Swaps swaps = with_first(found, pool_, count);
      const bool does = reproduces(swaps);
      decision_.causes = does ? swaps : decision_.causes;
      return does;
    };
    decision_.causes = pool_;
    size_t low = cleared < pool_.size() && cleared > 0 && !suffices(cleared) ? cleared : 0;
    size_t high = low == 0 ? decision_.causes.size() : pool_.size();
    do {
      high = least_count(std::exchange(low, 0), high, suffices) - 1;
      found.push_back(pool_[high]);
    } while (high > 0 && !suffices(0));
    drop_what_is_not_needed();
    return confirm();
  }

  // A swap can have been kept only because another, which is gone by now, failed without it.
  void drop_what_is_not_needed() {
    Swaps& causes = decision_.causes;
    for (size_t at = causes.size(); at > 0 && causes.size() > 1;) {
      if (Swaps rest = without(causes, causes[--at]); reproduces(rest)) {
        causes = std::move(rest);
        at = causes.size();
      }
    }
  }

  // One run may have hit the value by chance.
  Outcome confirm() {
    const Swaps& causes = decision_.causes;
    const Sample sample = take(causes, is_noisy() ? most_replicates : 2);
    const bool holds = decision_.scatters ? sample.deviation() > 0
                                          : miss_of(sample) <= slack() && differs_from_a(sample);
    if (sample.size() < 2 || !holds) {
      return unless_noise(Outcome::inconclusive);
    }
    decision_.share = share_of(sample.mean());
    std::vector<std::optional<double>> shares;
    for (const size_t cause : causes.size() > 1 ? causes : Swaps()) {
      const Sample alone = take({cause}, 1);
      shares.push_back(alone.size() > 0 ? std::optional(share_of(alone.mean())) : std::nullopt);
    }
    decision_.shares_alone = std::move(shares);
    const bool is_whole = decision_.scatters || target_ == b_ || is_like_b(sample);
    return is_whole ? Outcome::confirmed : Outcome::partial;
  }

  const Question& question_;
  const std::vector<Trial>& trials_;
  bool is_about_finiteness_;
  double a_;
  double b_;
  double target_;
  Sample base_;  // A and its repeats
  double base_wobble_ = 0;
  double wobble_ = 0;  // of a run with swaps
  Swaps pool_;         // the candidates that are still in question
  Decision decision_;
};

size_t halvings(const Question& question) {
  return std::bit_width(std::max<size_t>(question.candidates, 1) - 1);
}

}  // namespace

Decision decide(const Question& question, const std::vector<Trial>& trials) {
  return Search(question, trials).decide();
}

size_t usual_runs(const Question& question) {
  const size_t repeats =
      question.repeats.value_or(question.is_time ? repeats_if_noisy : repeats_if_exact);
  const size_t sets = question.candidates > 1 ? 2 : 1;  // all candidates, and the cause alone
  const size_t replicates = question.is_time ? sets * most_replicates : sets + 1;
  return repeats + (question.candidates > 0 ? halvings(question) + replicates : 0);
}

size_t ample_runs(const Question& question) {
  const size_t repeats = question.repeats.value_or(repeats_if_noisy);
  const size_t sets =
      question.candidates < 3 ? (size_t{1} << question.candidates) - 1 : halvings(question) + 3;
  return repeats + most_replicates * sets;
}

}  // namespace jobctl::bisect
