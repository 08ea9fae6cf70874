#include "scheduler/explain/speed.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "common/base/units.hpp"
#include "scheduler/explain/setup.hpp"
#include "scheduler/explain/spread.hpp"
#include "scheduler/explain/words.hpp"

namespace jobctl::explain {
namespace {

// Equal jobs on one machine differ by less than this.
constexpr double least_ratio = 1.25;
constexpr double least_seconds = 0.3;

bool is_same_hardware(const RunFacts& a, const RunFacts& b) {
  const auto in_a = cards_of(a);
  const auto in_b = cards_of(b);
  if (!in_a || !in_b || in_a->text() != in_b->text()) {
    return false;
  }
  const std::string processor = text_at(a.section("cpu"), {"model"});
  return in_a->count > 0 ||
         (!processor.empty() && processor == text_at(b.section("cpu"), {"model"}));
}

double card_count(const RunFacts& run) {
  const auto cards = cards_of(run);
  const double on_a_node = cards ? static_cast<double>(std::max<size_t>(1, cards->count)) : 1;
  return run.is_imported ? on_a_node : on_a_node * run.nodes;
}

void add_hardware(const RunFacts& a, const RunFacts& b, Speed& speed) {
  const bool in_half = asks_for_half_precision(a) && asks_for_half_precision(b);
  if (a.probe && b.probe && a.probe->run != b.probe->run) {
    speed.hardware_ratio =
        b.probe->ms_per_step / a.probe->ms_per_step * card_count(a) / card_count(b);
    speed.hardware_source = "probe";
  } else if (is_same_hardware(a, b) && card_count(a) == card_count(b)) {
    speed.hardware_ratio = 1;
    speed.hardware_source = "same";
  } else if (const auto ratio = peak_ratio(a, b, in_half)) {
    speed.hardware_ratio = ratio;
    speed.hardware_source = "peak";
  }
  if (speed.hardware_ratio) {
    speed.unexplained_ratio = speed.ratio / *speed.hardware_ratio;
  }
}

std::string seconds_text(double seconds) {
  return format_duration(Seconds(seconds));
}

void note_phases(const RunFacts& slow, const RunFacts& fast, double extra, Strings& notes) {
  if (!slow.phases.startup || !fast.phases.startup) {
    return;
  }
  if (const double more = *slow.phases.startup - *fast.phases.startup; more > extra / 2) {
    notes.push_back(fmt::format("Start-up, before the first metric, took {} of {}'s extra {}.",
                                seconds_text(std::min(more, extra)), slow.label,
                                seconds_text(extra)));
  }
}

void note_processor(const RunFacts& slow, const RunFacts& fast, double extra, Strings& notes) {
  const auto of_slow = number_at(slow.usage, {"cpu_seconds"});
  const auto of_fast = number_at(fast.usage, {"cpu_seconds"});
  if (!of_slow || !of_fast) {
    return;
  }
  const bool worked_more = *of_slow - *of_fast > extra / 2;
  notes.push_back(
      fmt::format("{} used {} of CPU time and {} {}, so {} {}.", slow.label, seconds_text(*of_slow),
                  fast.label, seconds_text(*of_fast), slow.label,
                  worked_more ? "computed for longer" : "mostly waited more, or had fewer cores"));
}

std::optional<double> card_use(const RunFacts& run) {
  const Json& cards = value_at(run.usage, {"gpus"});
  return cards.empty() ? std::nullopt : number_at(cards.front(), {"use_percent", "mean"});
}

void note_cards(const RunFacts& slow, const RunFacts& fast, Strings& notes) {
  const auto of_slow = card_use(slow);
  const auto of_fast = card_use(fast);
  if (of_slow && of_fast) {
    notes.push_back(fmt::format("{}'s card was {:.0f}% busy and {}'s {:.0f}%{}.", slow.label,
                                *of_slow, fast.label, *of_fast,
                                *of_slow < *of_fast / 2 ? ", so it waited for work" : ""));
  }
}

}  // namespace

std::optional<double> peak_ratio(const RunFacts& a, const RunFacts& b, bool with_tensor_cores) {
  const auto peak = [&](const RunFacts& run) -> std::optional<double> {
    const GpuModel* model = cards_of(run).value_or(Cards()).model;
    if (model == nullptr) {
      return std::nullopt;
    }
    return card_count(run) *
           std::max(model->fp32_tflops, with_tensor_cores ? model->tensor_tflops : 0);
  };
  const auto of_a = peak(a);
  const auto of_b = peak(b);
  return of_a && of_b ? std::optional(*of_a / *of_b) : std::nullopt;
}

std::optional<Speed> compare_speed(const RunFacts& a, const RunFacts& b) {
  const double of_a = a.duration.value_or(0);
  const double of_b = b.duration.value_or(0);
  if (of_a <= 0 || of_b <= 0 || a.is_active() || b.is_active()) {
    return std::nullopt;
  }
  Speed speed{.ratio = of_b / of_a, .a = a.phases, .b = b.phases};
  add_hardware(a, b, speed);
  const double slowdown = std::max(speed.ratio, 1 / speed.ratio);
  const double extra = std::abs(of_b - of_a);
  const auto spread =
      spread_of(a, b, Repeats::all, [](const Repeat& repeat) { return repeat.duration; });
  // A run that broke off is not a fast one.
  speed.differs = a.state == b.state && slowdown >= least_ratio && extra >= least_seconds &&
                  (!spread || !spread->covers_gap || spread->runs <= 2);
  if (speed.differs) {
    const RunFacts& slow = of_b > of_a ? b : a;
    const RunFacts& fast = of_b > of_a ? a : b;
    note_phases(slow, fast, extra, speed.notes);
    note_processor(slow, fast, extra, speed.notes);
    note_cards(slow, fast, speed.notes);
  }
  return speed;
}

}  // namespace jobctl::explain
