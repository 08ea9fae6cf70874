#include "scheduler/explain/curves.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>
#include <tuple>

#include "scheduler/explain/words.hpp"
#include "scheduler/metrics/vocabulary.hpp"

namespace jobctl::explain {
namespace {

constexpr size_t most_curves = 8;
constexpr double largest_rounding = 1e-5;

bool is_about_speed_or_setup(const std::string& name) {
  return has_listed_word(
      name,
      "time sec secs second seconds s ms us ns min elapsed took duration runtime latency rate "
      "speed throughput fps it per mem memory mb gb mib gib bytes rss flos flops tflops mfu util "
      "temp epoch step threads cores cpus workers pid date stamp timestamp wall eta");
}

bool is_loss(const std::string& name) {
  return contains(to_lower(name), "loss");
}

bool is_of_evaluation(const std::string& name) {
  return has_listed_word(name, "val valid validation test eval evaluation dev final");
}

bool is_quality(const std::string& name) {
  return metrics::traits_of(name).kind == metrics::NameKind::quality;
}

// The unit of the last digit that the curve's values were printed with; 0 if they are not rounded.
double printed_unit(const Curve& curve) {
  const std::span sample(curve.points.data(), std::min<size_t>(curve.points.size(), 200));
  for (int digits = 3; digits <= 7; ++digits) {
    const double scale = std::pow(10.0, digits);
    if (std::ranges::all_of(sample, [&](const CurvePoint& point) {
          const double scaled = point.value * scale;
          return !std::isfinite(scaled) || std::abs(scaled - std::round(scaled)) < 1e-4;
        })) {
      return 1 / scale;
    }
  }
  return 0;
}

struct Parted {
  Divergence divergence;
  double progress = 0;  // the share of the curve that agreed, since metrics count in other units
  size_t length = 0;
};

Parted describe_parting(const std::string& metric, const Curve& a, size_t index, double in_b,
                        size_t agreed) {
  const auto [step, in_a] = a.points[index];
  const double apart = std::abs(in_a - in_b);
  const double size = std::isfinite(apart) ? apart / std::max(std::abs(in_a), std::abs(in_b)) : 1;
  // One unit of the last digit can come from any smaller difference, but at the first point a
  // large one is as likely.
  const bool is_last_digit = agreed > 0 && size < 1e-2 && apart <= 1.5 * printed_unit(a);
  Parting kind = agreed == 0 ? Parting::at_start : Parting::later;
  if (size <= largest_rounding || is_last_digit) {
    kind = Parting::rounding;
  }
  return {{metric, step, size, kind, in_a, in_b},
          static_cast<double>(index + 1) / static_cast<double>(a.points.size()),
          a.points.size()};
}

std::optional<Parted> parting_of(const std::string& metric, const Curve& a, const Curve& b) {
  const bool by_step = a.has_steps && b.has_steps;
  size_t agreed = 0;
  for (size_t i = 0, j = 0; i < a.points.size() && j < b.points.size();) {
    if (by_step && a.points[i].step != b.points[j].step) {
      ++(a.points[i].step < b.points[j].step ? i : j);
    } else if (is_same_number(a.points[i].value, b.points[j].value)) {
      ++i, ++j, ++agreed;
    } else {
      return describe_parting(metric, a, i, b.points[j].value, agreed);
    }
  }
  return std::nullopt;
}

// A sum of hashes does not depend on the order, and needs neither a copy nor a sort.
uint64_t digest_before(const Curve& curve, int64_t end) {
  uint64_t sum = 0;
  for (const auto& [step, value] : curve.points) {
    uint64_t mixed = (std::isnan(value) ? 1 : std::bit_cast<uint64_t>(value + 0.0)) ^
                     (static_cast<uint64_t>(step) * 0x9E3779B97F4A7C15U);
    for (int round = 0; round < 2; ++round) {
      mixed = (mixed ^ (mixed >> 32U)) * 0xD6E8FEB86659FD93U;
    }
    sum += step < end ? mixed ^ (mixed >> 32U) : 0;
  }
  return sum;
}

// Workers that share a log print one step's lines in any order.
bool agree_in_some_order(const Curve& a, const Curve& b) {
  const auto repeats_steps = [](const Curve& curve) {
    return std::ranges::adjacent_find(curve.points, {}, &CurvePoint::step) != curve.points.end();
  };
  if (!repeats_steps(a) || !repeats_steps(b)) {
    return false;
  }
  // The last step of the shorter may lack some workers.
  const int64_t end = a.points.size() == b.points.size()
                          ? INT64_MAX
                          : std::min(a.points.back().step, b.points.back().step);
  return digest_before(a, end) == digest_before(b, end);
}

}  // namespace

Strings result_metrics(const RunFacts& a, const RunFacts& b, const std::string& chosen) {
  Strings qualities;
  Strings others;
  for (const auto& [name, value] : a.last_values) {
    if (name == chosen || !b.last_values.contains(name)) {
      continue;
    }
    if (is_quality(name)) {
      qualities.push_back(name);
    } else if (metrics::traits_of(name).kind == metrics::NameKind::other &&
               !is_about_speed_or_setup(name)) {
      others.push_back(name);
    }
  }
  Strings names = qualities.empty() ? others : qualities;
  std::ranges::sort(names, {}, [](const std::string& name) {
    return std::tuple(!is_of_evaluation(name), is_loss(name), name.size(), name);
  });
  if (a.last_values.contains(chosen) && b.last_values.contains(chosen)) {
    names.insert(names.begin(), chosen);
  }
  return names;
}

std::string training_loss(const RunFacts& run) {
  std::string best;
  std::pair<bool, size_t> best_merit;
  for (const auto& [name, count] : run.point_counts) {
    if (const std::pair merit(!is_of_evaluation(name), count);
        is_loss(name) && is_quality(name) && merit > best_merit) {
      best = name;
      best_merit = merit;
    }
  }
  return best;
}

Strings curves_to_load(const RunFacts& a, const RunFacts& b, const std::string& chosen) {
  Strings names = result_metrics(a, b, chosen);
  names.resize(std::min(names.size(), most_curves));
  for (const std::string& loss : {training_loss(a), training_loss(b)}) {
    if (!loss.empty() && std::ranges::count(names, loss) == 0) {
      names.push_back(loss);
    }
  }
  return names;
}

bool is_same_number(double a, double b) {
  return a == b || (std::isnan(a) && std::isnan(b));
}

std::optional<Divergence> first_divergence(const RunFacts& a, const RunFacts& b,
                                           const Strings& metrics) {
  std::optional<Parted> first;
  for (const std::string& metric : metrics) {
    const auto in_a = a.curves.find(metric);
    const auto in_b = b.curves.find(metric);
    if (in_a == a.curves.end() || in_b == b.curves.end()) {
      continue;
    }
    const auto parted = parting_of(metric, in_a->second, in_b->second);
    if (!parted || agree_in_some_order(in_a->second, in_b->second)) {
      continue;
    }
    // Of two that part together, the finer shows better how it began.
    const auto order = [](const Parted& p) {
      return std::tuple(p.progress, ~p.length, p.divergence.size);
    };
    if (!first || order(*parted) < order(*first)) {
      first = parted;
    }
  }
  return first ? std::optional(first->divergence) : std::nullopt;
}

std::optional<int64_t> stride_of(const Curve& curve) {
  const size_t count = std::min<size_t>(curve.points.size(), 1000);
  if (!curve.has_steps || count < 3) {
    return std::nullopt;
  }
  std::vector<int64_t> strides;
  for (size_t i = 1; i < count; ++i) {
    strides.push_back(static_cast<int64_t>(static_cast<uint64_t>(curve.points[i].step) -
                                           static_cast<uint64_t>(curve.points[i - 1].step)));
  }
  std::ranges::sort(strides);
  const int64_t median = strides[strides.size() / 2];
  return median > 0 && strides.front() > 0 ? std::optional(median) : std::nullopt;
}

std::optional<int64_t> first_non_finite_step(const Curve& curve) {
  const auto found = std::ranges::find_if(
      curve.points, [](const CurvePoint& point) { return !std::isfinite(point.value); });
  return found == curve.points.end() ? std::nullopt : std::optional(found->step);
}

}  // namespace jobctl::explain
