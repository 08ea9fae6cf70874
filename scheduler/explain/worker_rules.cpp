#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "scheduler/explain/curves.hpp"
#include "scheduler/explain/rules.hpp"
#include "scheduler/explain/setup.hpp"
#include "scheduler/explain/words.hpp"
#include "scheduler/explain/worker_traces.hpp"

namespace jobctl::explain {
namespace {

// Two lines from one print statement have the same letters.
std::string letters_of(std::string_view line) {
  std::string letters;
  std::ranges::copy_if(line, std::back_inserter(letters),
                       [](unsigned char c) { return std::isalpha(c) != 0 && c != 'e'; });
  return to_lower(letters);
}

struct Repetition {
  size_t steps = 0;
  size_t repeated = 0;
  const StepLine* first = nullptr;
  const StepLine* second = nullptr;
};

// `writers`: how many lines a step may have, if several processes share the trace.
Repetition find_repetition(const WorkerTrace& trace, size_t writers) {
  Repetition found;
  const StepLine* earliest = nullptr;
  size_t lines_of_step = 0;
  for (const StepLine& line : trace.lines) {
    if (!line.loss || contains_listed(to_lower(line.text), "micro accum fold")) {
      continue;
    }
    if (earliest == nullptr || earliest->step != line.step) {
      earliest = &line;
      lines_of_step = 1;
      ++found.steps;
    } else if (!is_same_number(earliest->loss.value_or(0), *line.loss) &&
               letters_of(earliest->text) == letters_of(line.text) &&
               ++lines_of_step == writers + 1) {
      ++found.repeated;
      found.second = found.first == nullptr ? &line : found.second;
      found.first = found.first == nullptr ? earliest : found.first;
    }
  }
  return found;
}

// Whether the other run, with as many workers, shows that only one of them prints.
bool has_one_printer(const Subject& subject) {
  if (subject.other == nullptr || worker_count(*subject.other) != worker_count(subject.run)) {
    return false;
  }
  const auto& traces = subject.other->log.workers();
  const Repetition found = traces.size() == 1 ? find_repetition(traces.front(), 1) : Repetition();
  return found.steps > 2 && found.repeated == 0;
}

Suspicion repetition_in(const Subject& subject) {
  const RunFacts& run = subject.run;
  const auto& traces = run.log.workers();
  const double workers = worker_count(run);
  const bool one_prints = workers > 1 && has_one_printer(subject);
  // The log of an imported run may be one worker's, whatever their number.
  const size_t on_a_node =
      run.is_imported || one_prints ? 1 : static_cast<size_t>(std::max(1.0, workers / run.nodes));
  for (const WorkerTrace& trace : traces) {
    const Repetition found = find_repetition(trace, trace.is_named ? 1 : on_a_node);
    if (found.repeated < 2 || 5 * found.repeated < found.steps) {
      continue;
    }
    const bool is_one_worker = trace.is_named || traces.size() > 1 || one_prints;
    const std::string summary =
        is_one_worker
            ? fmt::format(
                  "In {}, {} prints the same step more than once, with different losses: it gives "
                  "several gradients to one update, so training is not synchronous.",
                  run.label, trace.name)
            : fmt::format(
                  "The log of {} has the same step more than once, with different losses. If one "
                  "worker wrote them all, training is not synchronous.",
                  run.label);
    return Suspect{
        .cause = "repeated-steps",
        .on_results = is_one_worker ? weight::proven : weight::open + 0.05,
        .summary = summary,
        .evidence = {fmt::format("{} of {} steps are repeated, such as:\n{}\n{}", found.repeated,
                                 found.steps, quotable(found.first->text),
                                 quotable(found.second->text))},
        .advice =
            "Use an all-reduce, which takes one gradient from each worker. An optimiser that "
            "waits for any N gradients takes them from the fastest."};
  }
  return std::nullopt;
}

int64_t furthest_step(const WorkerTrace& trace) {
  return std::ranges::max(trace.lines, {}, &StepLine::step).step;
}

std::optional<double> steps_per_second(const WorkerTrace& trace) {
  const StepLine& first = trace.lines.front();
  const StepLine& last = trace.lines.back();
  if (!first.time || !last.time || *last.time - *first.time < 3 || last.step <= first.step) {
    return std::nullopt;
  }
  return static_cast<double>(last.step - first.step) / (*last.time - *first.time);
}

// In a shared log, the order of the lines is a clock, unless each worker's come in one piece.
std::optional<int64_t> step_when_other_ended(const WorkerTrace& trace, const WorkerTrace& other) {
  const auto position = [&](const StepLine& line) {
    return std::ranges::lower_bound(trace.lines, line.number, {}, &StepLine::number);
  };
  size_t turns = 0;
  for (size_t i = 1; i < other.lines.size(); ++i) {
    turns += position(other.lines[i]) != position(other.lines[i - 1]) ? 1 : 0;
  }
  if (trace.node != other.node || turns < 4) {
    return std::nullopt;
  }
  return std::prev(position(other.lines.back()))->step;
}

// How the worker falls behind the leader; empty if it does not.
Strings lag_of(const RunFacts& run, const WorkerTrace& trace, const WorkerTrace& leader) {
  const int64_t reached = furthest_step(trace);
  const int64_t goal = furthest_step(leader);
  const auto span = static_cast<double>(goal - leader.lines.front().step);
  const auto lines_after = std::ranges::count_if(
      leader.lines, [&](const StepLine& line) { return line.step > reached; });
  const auto rate = steps_per_second(trace);
  const auto best_rate = steps_per_second(leader);
  if (rate && best_rate && *rate < 0.6 * *best_rate) {
    return {fmt::format("{} makes {:.3g} steps a second, and {} {:.3g}", trace.name, *rate,
                        leader.name, *best_rate)};
  }
  // While a job runs, the logs of its workers arrive with some delay.
  const bool was_cut_off = run.is_active() || run.state == "cancelled" || run.state == "stopped";
  const double least_share = was_cut_off ? 0.25 : 0.1;
  if (lines_after >= (was_cut_off ? 6 : 3) &&
      static_cast<double>(goal - reached) >= least_share * span) {
    return {fmt::format("{} was last seen at step {}, and {} went on to step {}", trace.name,
                        reached, leader.name, goal),
            fmt::format("the last line of {}: {}", trace.name, quotable(trace.last_words))};
  }
  if (const auto then = step_when_other_ended(trace, leader);
      then && static_cast<double>(goal - *then) >= 0.4 * span && leader.lines.size() >= 10) {
    return {fmt::format("{} was at step {} when {} reached step {}", trace.name, *then, leader.name,
                        goal)};
  }
  return {};
}

Suspicion straggler_in(const Subject& subject) {
  const RunFacts& run = subject.run;
  const auto& traces = run.log.workers();
  const auto leader = std::ranges::max_element(traces, {}, [](const WorkerTrace& trace) {
    return std::tuple(furthest_step(trace), steps_per_second(trace), ~trace.lines.back().number);
  });
  for (const WorkerTrace& trace : traces) {
    // Often only the first worker goes on printing.
    if (&trace == &*leader || trace.lines.size() < 2) {
      continue;
    }
    if (Strings lag = lag_of(run, trace, *leader); !lag.empty()) {
      return Suspect{
          .cause = "straggler",
          .on_results = weight::strong,
          .on_speed = weight::strong,
          .summary = fmt::format("In {}, a worker is slow or dead while the others go on: {}.",
                                 run.label, lag.front()),
          .evidence = std::move(lag),
          .advice =
              "Look at that worker's log and machine. Its share of the data is "
              "not being trained on; a synchronous job should wait for it, or end.",
          .is_fault = true};
    }
  }
  if (const auto line = run.log.line_with({"as long for an example as the fastest"})) {
    return Suspect{
        .cause = "straggler",
        .on_speed = weight::fair,
        .summary = fmt::format("In {}, the workers had to wait for a slow one.", run.label),
        .evidence = {subject.quote(*line)},
        .advice = "Look at what else runs on that worker's machine."};
  }
  return std::nullopt;
}

// Both make the result depend on timing, so they count even if both runs have them, but for less.
Suspicion unless_shared(const Subject& subject, Suspicion (*find)(const Subject&)) {
  Suspicion found = find(subject);
  if (found && subject.other != nullptr && find({*subject.other, &subject.run})) {
    if (found->on_results < weight::likely) {
      return std::nullopt;
    }
    found->on_results = weight::open;
    found->on_speed = 0;
    found->is_fault = false;
  }
  return found;
}

}  // namespace

Suspicion steps_repeat(const Subject& subject) {
  return unless_shared(subject, repetition_in);
}

Suspicion worker_straggles(const Subject& subject) {
  return unless_shared(subject, straggler_in);
}

Suspicion interconnect_is_slow(const Subject& subject) {
  const RunFacts& run = subject.run;
  const bool spans_nodes = run.nodes > 1 || run.log.number_after({"nnodes"}) > 1;
  // On one node NCCL prints its socket lines too, but sends nothing that way.
  auto line = spans_nodes
                  ? subject.own_line({"using network socket", "net/socket : using",
                                      "net/ib : no device found", "failed to open libibverbs.so"})
                  : std::nullopt;
  if (line && run.log.line_with({"using network ib", "net/ib : using", "using network aws"})) {
    line.reset();
  }
  const bool is_network = line.has_value();
  if (!line) {
    line = subject.own_line({"p2p is disabled between connected gpus"});
  }
  if (!line && subject.other != nullptr && subject.other->log.line_with({"via p2p"})) {
    line = subject.own_line({"via shm"});
  }
  if (!line) {
    return std::nullopt;
  }
  return Suspect{.cause = "interconnect",
                 .on_speed = subject.other != nullptr ? weight::good : weight::open,
                 .summary = fmt::format("In {}, NCCL sends gradients {}.", run.label,
                                        is_network ? "over TCP, not InfiniBand"
                                                   : "through the host, not from card to card"),
                 .evidence = {subject.quote(*line)},
                 .advice = is_network ? "Use an image with libibverbs and machines with "
                                        "InfiniBand, and check NCCL_IB_DISABLE."
                                      : "Check NCCL_P2P_DISABLE and `nvidia-smi topo -m`."};
}

}  // namespace jobctl::explain
