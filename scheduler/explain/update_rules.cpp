#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "scheduler/explain/curves.hpp"
#include "scheduler/explain/rules.hpp"
#include "scheduler/explain/setup.hpp"
#include "scheduler/explain/words.hpp"

namespace jobctl::explain {
namespace {

bool is_about(double value, double expected, double tolerance) {
  return std::abs(value / expected - 1) <= tolerance;
}

const Curve* loss_curve(const RunFacts& run) {
  const auto found = run.curves.find(training_loss(run));
  return found == run.curves.end() || found->second.points.empty() ? nullptr : &found->second;
}

// In some frameworks the batch size is global already, and they say so.
std::optional<double> stated_global_batch(const RunFacts& run) {
  if (const auto stated = run.log.number_after(
          {"total train batch size (w. parallel, distributed & accumulation)", "global_batch_size",
           "global_batch", "global batch size", "global batch", "effective batch size"})) {
    return static_cast<double>(*stated);
  }
  const auto param = param_among(run, "global_batch_size global_batch total_batch_size");
  return param ? std::optional(param->value) : std::nullopt;
}

bool has_batch_norm(const Pair& pair) {
  const auto is_synchronised = [](const RunFacts& run) {
    return run.log.line_with({"syncbn", "syncbatchnorm"}).has_value();
  };
  return pair.project.mentions_any(
             "BatchNorm1d BatchNorm2d BatchNorm3d BatchNormalization BatchNorm batch_norm") &&
         !pair.project.mentions("SyncBatchNorm") && !is_synchronised(pair.a) &&
         !is_synchronised(pair.b);
}

Suspect batch_per_worker_shrank(const Pair& pair, Strings evidence) {
  const bool normalises = has_batch_norm(pair);
  return {.cause = "global-batch",
          .on_results = normalises ? weight::good : weight::weak,
          .summary = fmt::format("The global batch is the same, but each worker's share differs{}.",
                                 normalises ? ", and batch norm sees only that share"
                                            : ", which matters under batch norm"),
          .evidence = std::move(evidence),
          .advice = "Use synchronised batch norm, or keep each worker's batch and accumulate."};
}

std::string compared(const std::string& name, double a, double b) {
  return Changed{name, figure(a), figure(b)}.text();
}

struct Batches {
  double ratio = 1;  // B's global batch over A's
  bool has_sizes = false;
  Strings evidence;
};

// Empty with the same workers: then a batch that a param changed is that param's doing.
std::optional<Batches> compare_batches(const Pair& pair) {
  Batches batches;
  const auto compare = [&](const std::string& name, double a, double b) {
    batches.evidence.push_back(compared(name, a, b));
    return b / a;
  };
  const auto workers = differing_workers(pair);
  if (workers) {
    batches.ratio = compare("the number of workers", workers->first, workers->second);
    for (const RunFacts* run : {&pair.a, &pair.b}) {
      if (run->is_imported && !workers_of(*run)) {
        batches.evidence.back() += fmt::format(
            " (one is assumed, as {}'s log names none; `import --workers` tells it)", run->label);
      }
    }
  }
  if (const auto a = param_among(pair.a, batch_params), b = param_among(pair.b, batch_params);
      a && b) {
    batches.ratio *= compare(a->source, a->value, b->value);
    batches.has_sizes = true;
  }
  if (!workers && batches.ratio != 1) {
    return std::nullopt;
  }
  if (const double a = stated_global_batch(pair.a).value_or(0),
      b = stated_global_batch(pair.b).value_or(0);
      a > 0 && b > 0) {
    batches.ratio = compare("the stated global batch", a, b);
    batches.has_sizes = true;
  }
  return workers || batches.ratio != 1 ? std::optional(batches) : std::nullopt;
}

bool reports_training(const RunFacts& run) {
  const Curve* loss = loss_curve(run);
  return loss != nullptr && loss->points.size() > 1;
}

// Whether the lines have the same values in the same order, under whichever step numbers.
bool agree_line_by_line(const Curve& a, const Curve& b) {
  const ptrdiff_t count =
      std::ranges::min({std::ssize(a.points), std::ssize(b.points), ptrdiff_t{4}});
  return a.points[0].value != a.points[1].value &&
         std::equal(a.points.begin(), a.points.begin() + count, b.points.begin(),
                    [](const CurvePoint& x, const CurvePoint& y) {
                      return is_about(x.value, y.value, 1e-4);
                    });
}

bool is_interval_a_param(const Pair& pair) {
  return std::ranges::any_of(changed_params(pair), [](const Changed& change) {
    return has_listed_word(change.name, "every interval freq batch bs accumulation") ||
           (has_listed_word(change.name, "log logging print") &&
            (parse_integer(change.a) || parse_integer(change.b)));
  });
}

// Curves that agree at their second common step have only been logged at other intervals.
bool agree_by_step(const Pair& pair, const Curve& sparser) {
  const auto parted = first_divergence(pair.a, pair.b, {training_loss(pair.a)});
  return !parted || parted->kind == Parting::rounding || parted->step > sparser.points[1].step;
}

// Over the first few points, since single batches vary.
double early_loss(const Curve& curve, size_t count) {
  double sum = 0;
  for (size_t i = 0; i < count; ++i) {
    sum += curve.points[i].value;
  }
  return sum / static_cast<double>(count);
}

// How many rate lines there are for each loss line; 0 without any.
double rate_lines_per_loss(const RunFacts& run, const Curve& loss) {
  size_t lines = 0;
  for (const auto& [name, count] : run.point_counts) {
    if (contains_listed(to_lower(name), "/sec per_sec step/s steps/s")) {
      lines = std::max(lines, count);
    }
  }
  return static_cast<double>(lines) / static_cast<double>(loss.points.size() - 1);
}

}  // namespace

std::optional<std::pair<double, double>> differing_workers(const Pair& pair) {
  const std::pair counts(worker_count(pair.a), worker_count(pair.b));
  return counts.first == counts.second ? std::nullopt : std::optional(counts);
}

Suspicion global_batch_differs(const Pair& pair) {
  auto batches = compare_batches(pair);
  if (!batches) {
    return std::nullopt;
  }
  const double ratio = batches->ratio;
  if (is_about(ratio, 1, 0.01)) {
    return batch_per_worker_shrank(pair, std::move(batches->evidence));
  }
  // Without a batch size, it may be one that the framework divides among the workers.
  double on_results = batches->has_sizes ? weight::strong + 0.04 : weight::fair;
  std::string rate = "so each epoch has fewer updates";
  const auto rate_a = param_among(pair.a, rate_params);
  const auto rate_b = param_among(pair.b, rate_params);
  if (rate_a && rate_b) {
    batches->evidence.push_back(compared(rate_a->source, rate_a->value, rate_b->value));
    const double rate_ratio = rate_b->value / rate_a->value;
    rate = rate_ratio == 1 ? "at the same learning rate" : "with another learning rate";
    if (is_about(rate_ratio, ratio, 0.05) || is_about(rate_ratio, std::sqrt(ratio), 0.05)) {
      on_results = weight::strong + 0.02;
      rate = "and its learning rate was scaled with it, which does not always make up for it";
    }
  }
  // A job that only evaluates makes no updates.
  const bool trains = rate_a || rate_b || reports_training(pair.a) || reports_training(pair.b);
  if (pair.parts_by_rounding() || (!trains && evaluation_set_differs(pair))) {
    on_results = weight::weak;
  }
  return Suspect{
      .cause = "global-batch",
      .on_results = on_results,
      .on_speed = weight::open,
      .summary = fmt::format("{}'s global batch is {} as large as {}'s, {}.", ratio > 1 ? "B" : "A",
                             times(std::max(ratio, 1 / ratio)), ratio > 1 ? "A" : "B", rate),
      .evidence = std::move(batches->evidence),
      .advice =
          "Divide the batch among the workers, so that the global one stays. Scaling the "
          "learning rate instead (`lr_scaling`) is an experiment: it often fails."};
}

Suspicion loss_scale_differs(const Pair& pair) {
  const auto workers = differing_workers(pair);
  const Curve* in_a = loss_curve(pair.a);
  const Curve* in_b = loss_curve(pair.b);
  if (!workers || in_a == nullptr || in_b == nullptr) {
    return std::nullopt;
  }
  const double expected = workers->second / workers->first;
  const double factor = std::max(expected, 1 / expected);
  const double tolerance = std::min(0.25, (factor - 1) / 3);
  for (const size_t wanted : {1, 3}) {
    const size_t count = std::min({wanted, in_a->points.size(), in_b->points.size()});
    const double of_a = early_loss(*in_a, count);
    const double of_b = early_loss(*in_b, count);
    if (is_about(of_b / of_a, expected, tolerance) || is_about(of_a / of_b, expected, tolerance)) {
      return Suspect{
          .cause = "loss-scale",
          .on_results = weight::strong + 0.03,
          .summary = fmt::format("{}'s loss starts {} as large as {}'s, which follows the number "
                                 "of workers: it is not averaged over the global batch.",
                                 of_b > of_a ? "B" : "A", times(std::max(of_b / of_a, of_a / of_b)),
                                 of_b > of_a ? "A" : "B"),
          .evidence = {compared("the first loss", of_a, of_b),
                       compared("the number of workers", workers->first, workers->second)},
          .advice =
              "Divide the summed loss by the global batch, once. If the gradients are scaled "
              "like the loss, the learning rate is off by the same factor."};
    }
  }
  return std::nullopt;
}

Suspicion step_stride_differs(const Pair& pair) {
  const Curve* in_a = loss_curve(pair.a);
  const Curve* in_b = loss_curve(pair.b);
  const auto of_a = in_a == nullptr ? std::nullopt : stride_of(*in_a);
  const auto of_b = in_b == nullptr ? std::nullopt : stride_of(*in_b);
  if (!of_a || !of_b || training_loss(pair.a) != training_loss(pair.b)) {
    return std::nullopt;
  }
  const bool is_in_b = *of_b > *of_a;
  const auto [usual, wide] = std::minmax(*of_a, *of_b);
  const double exact = static_cast<double>(wide) / static_cast<double>(usual);
  const double factor = std::round(exact);
  if (factor < 2 || factor > 8 || !is_about(exact, factor, 0.02) || is_interval_a_param(pair)) {
    return std::nullopt;
  }
  const RunFacts& run = is_in_b ? pair.b : pair.a;
  const RunFacts& other = pair.other_than(run);
  Suspect suspect{
      .cause = "step-stride",
      .on_results = weight::fair + 0.02,
      .summary = fmt::format("{0} counts each update {1} times, so a step limit gives it 1/{1} of "
                             "the training, and its printed rate is {1} times too high.",
                             run.label, factor),
      .evidence = {fmt::format("loss lines come every {} steps in {} and every {} in {}, with no "
                               "step repeated",
                               usual, other.label, wide, run.label)},
      .advice =
          "Use the same framework version in both places, and look for a second place that "
          "increments the step. Until then, compare by examples seen."};
  const Curve& sparser = is_in_b ? *in_b : *in_a;
  const double rate_lines = rate_lines_per_loss(run, sparser);
  const double usual_lines = rate_lines_per_loss(other, is_in_b ? *in_a : *in_b);
  if (usual_lines > 0 && is_about(rate_lines / usual_lines, factor, 0.35)) {
    suspect.on_results = weight::proven;
    suspect.evidence.push_back(fmt::format(
        "{} has {:.0f} rate lines for each loss line: rate lines go by the counter, loss lines by "
        "updates",
        run.label, rate_lines));
  } else if (agree_line_by_line(*in_a, *in_b)) {
    suspect.on_results = weight::proven;
    suspect.evidence.emplace_back("the first lines have the same losses, under other step numbers");
  } else if (agree_by_step(pair, sparser)) {
    return std::nullopt;
  } else if (differing_workers(pair)) {
    suspect.on_results = weight::open;  // workers that share a counter advance it together
  }
  for (const char* package : {"tensorflow", "tensorflow-gpu"}) {
    const Json& imported = run.section("imported");
    if (const std::string version = text_at(run.section("packages"), {package});
        !version.empty() &&
        (imported.is_null() || std::ranges::count(imported, Json(package)) > 0)) {
      suspect.evidence.push_back(fmt::format("{} has {} {}", run.label, package, version));
    }
  }
  return suspect;
}

}  // namespace jobctl::explain
