#include "scheduler/explain/worker_traces.hpp"

#include <algorithm>
#include <cctype>
#include <map>

#include <fmt/core.h>

#include "common/base/text.hpp"
#include "scheduler/metrics/log_line.hpp"

namespace jobctl::explain {
namespace {

// What `read` finds after the first occurrence of the word at which it finds something.
template <typename Read>
auto value_after(std::string_view lowered, std::string_view word, bool must_start_word,
                 const Read& read) -> decltype(read(lowered, 0)) {
  for (size_t at = lowered.find(word); at != std::string_view::npos;
       at = lowered.find(word, at + 1)) {
    const bool is_inside =
        at > 0 && (std::isalnum(static_cast<unsigned char>(lowered[at - 1])) != 0 ||
                   lowered[at - 1] == '_' || lowered[at - 1] == '/');
    if (const auto value = read(lowered, at + word.size());
        value && !(must_start_word && is_inside)) {
      return value;
    }
  }
  return std::nullopt;
}

std::optional<int64_t> step_of(std::string_view lowered) {
  for (const std::string_view word : {"global step", "global_step", "step", "iteration", "iter"}) {
    if (const auto step = value_after(lowered, word, true, integer_from)) {
      return step;
    }
  }
  return std::nullopt;
}

void trace_node(const LogExcerpt::Node& log, size_t node, std::vector<WorkerTrace>& traces) {
  constexpr size_t longest_line = 2000;
  constexpr size_t most_workers = 1024;
  std::map<std::string, WorkerTrace> by_name;
  size_t number = 0;
  for (const std::string_view whole : split(log.text, '\n')) {
    ++number;
    // A progress bar redraws one step with other values.
    if (whole.size() > longest_line || contains(trim(whole), "\r") || trim(whole).empty()) {
      continue;
    }
    const metrics::LogLine line = metrics::split_log_line(whole);
    if ((!line.worker.empty() && !metrics::is_trainer(line.worker)) ||
        (by_name.size() >= most_workers && !by_name.contains(line.worker))) {
      continue;
    }
    WorkerTrace& trace = by_name[line.worker];
    trace.last_words = line.text;
    const std::string lowered = to_lower(line.text);
    if (const auto step = step_of(lowered)) {
      trace.lines.push_back(
          {*step, value_after(lowered, "loss", false, number_from),
           line.time ? std::optional(line.time->time_since_epoch().count()) : std::nullopt, number,
           line.text});
    }
  }
  for (auto& [name, trace] : by_name) {
    if (!trace.lines.empty()) {
      trace.is_named = !name.empty();
      trace.name = trace.is_named ? name : fmt::format("worker {}", node);
      trace.node = node;
      traces.push_back(std::move(trace));
    }
  }
}

}  // namespace

std::vector<WorkerTrace> worker_traces(const LogExcerpt& log) {
  std::vector<WorkerTrace> traces;
  for (size_t node = 0; node < log.nodes().size(); ++node) {
    trace_node(log.nodes()[node], node, traces);
  }
  // Beside named workers, the nameless lines of a log are a launcher's or a summary.
  const std::vector<WorkerTrace> all = std::move(traces);
  traces.clear();
  std::ranges::copy_if(all, std::back_inserter(traces), [&](const WorkerTrace& trace) {
    return trace.is_named || std::ranges::count(all, trace.node, &WorkerTrace::node) == 1;
  });
  return traces;
}

}  // namespace jobctl::explain
