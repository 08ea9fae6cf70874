#include "scheduler/imports/lines.hpp"

#include <algorithm>
#include <map>

#include "common/base/error.hpp"
#include "common/base/json.hpp"
#include "common/base/text.hpp"
#include "scheduler/metrics/decoration.hpp"
#include "scheduler/metrics/formats.hpp"
#include "scheduler/metrics/log_line.hpp"
#include "scheduler/metrics/scan.hpp"
#include "scheduler/metrics/vocabulary.hpp"

namespace jobctl::imports {
namespace {

std::string_view plain_text(const Line& line, std::string& buffer) {
  return metrics::without_escapes(line.raw.substr(0, line.raw.size() - 1), buffer);
}

std::vector<Line> cut_into_lines(std::string_view text, const std::string& name) {
  const auto count = static_cast<size_t>(std::ranges::count(text, '\n'));
  if (count > most_lines) {
    throw bad_input("{} has more than {} lines; import a part of it", name, most_lines);
  }
  std::vector<Line> lines(count);
  for (Line& line : lines) {
    line.raw = text.substr(0, text.find('\n') + 1);
    text.remove_prefix(line.raw.size());
  }
  return lines;
}

void note_metrics(std::vector<Line>& lines, const StringMap& patterns) {
  const auto parser = metrics::make_log_parser(patterns, Json());
  Line* present = nullptr;
  std::optional<int64_t> last_step;
  const metrics::PointSink sink = [&](const metrics::Point& point) {
    present->has_metric = true;
    present->reports = present->reports || point.step != last_step ||
                       patterns.contains(point.name) ||
                       metrics::traits_of(point.name).kind == metrics::NameKind::quality;
    present->step = last_step = point.step;
  };
  for (Line& line : lines) {
    present = &line;
    parser->parse(line.raw, true, sink);
  }
}

// `srun -l` numbers every line of every task. A count of steps would start no two lines alike.
bool has_task_numbers(const std::vector<Line>& lines) {
  std::map<std::string, size_t> counts;
  size_t numbered = 0;
  for (const Line& line : lines) {
    if (const auto task = metrics::leading_task_number(line.raw)) {
      ++counts[metrics::label_of(task)];
      ++numbered;
    }
  }
  return counts.contains("rank 0") && numbered * 5 >= lines.size() * 4 &&
         numbered >= counts.size() * 3;
}

class Labeller {
 public:
  Labeller(Log& log, const std::string& name)
      : log_(&log), name_(&name), has_task_numbers_(has_task_numbers(log.lines)) {}

  void label(Line& line) {
    using Scope = metrics::WorkerName::Scope;
    const std::string_view text = plain_text(line, buffer_);
    const metrics::LogLine split = metrics::split_log_line(text);
    line.time = split.time;
    if (const auto task =
            has_task_numbers_ ? metrics::leading_task_number(line.raw) : metrics::WorkerName()) {
      line.label = index_of(metrics::label_of(task));
    } else if (split.worker.empty()) {
      line.label = split.time ? 0 : entry_label_;
    } else if (split.scope != Scope::field || line.reports) {  // "rank=8" may be a setting
      line.label = index_of(split.worker);
    }
    // A viewer labels only the first line of a message.
    const bool goes_on = split.worker.empty() || split.scope == Scope::replica;
    entry_label_ = goes_on && !has_task_numbers_ ? line.label : 0;
  }

 private:
  uint32_t index_of(const std::string& label) {
    const auto [found, is_new] = indexes_.try_emplace(label, log_->labels.size());
    if (is_new && indexes_.size() > most_workers) {
      throw bad_input("{} names more than {} workers; import a part of it", *name_, most_workers);
    }
    if (is_new) {
      log_->labels.push_back(label);
    }
    return found->second;
  }

  Log* log_;
  const std::string* name_;
  bool has_task_numbers_;
  std::map<std::string, uint32_t> indexes_;
  uint32_t entry_label_ = 0;
  std::string buffer_;
};

struct Trend {
  size_t rises = 0;
  size_t falls = 0;
};

// For each worker apart, since their clocks and steps need not agree.
template <typename Value>
Trend trend_of(const Log& log, std::optional<Value> Line::* field) {
  Trend trend;
  std::vector<std::optional<Value>> latest(log.labels.size());
  for (const Line& line : log.lines) {
    if (const std::optional<Value>& value = line.*field) {
      const auto before = std::exchange(latest[line.label], value);
      trend.rises += before && *value > *before ? 1 : 0;
      trend.falls += before && *value < *before ? 1 : 0;
    }
  }
  return trend;
}

// If the file is a table, the lines above its first row; else 0.
size_t lines_of_heading(const Log& log) {
  const auto row = std::ranges::find_if(log.lines, &Line::has_metric);
  const bool is_table = row != log.lines.begin() && row != log.lines.end() &&
                        !metrics::is_letter(metrics::char_at(trim(row->raw), 0)) &&
                        std::ranges::none_of(log.lines.begin(), row, [](const Line& line) {
                          return line.time || line.label != 0;
                        });
  return is_table ? static_cast<size_t>(row - log.lines.begin()) : 0;
}

}  // namespace

Log survey(std::string_view text, const StringMap& patterns, const std::string& name) {
  Log log{cut_into_lines(text, name)};
  note_metrics(log.lines, patterns);
  Labeller labeller(log, name);
  for (Line& line : log.lines) {
    labeller.label(line);
  }
  return log;
}

std::optional<std::string> turned_over(const Log& log) {
  const Trend times = trend_of(log, &Line::time);
  const Trend steps = trend_of(log, &Line::step);
  // One fall alone may be midnight, or a new epoch.
  const bool by_times = times.falls > 2 * times.rises && times.falls + steps.falls >= 2;
  const bool by_steps = times.rises == 0 && steps.falls >= 2 && steps.falls > 4 * steps.rises;
  if (!by_times && !by_steps) {
    return std::nullopt;
  }
  // The lines of one message keep their order. A table's heading stays above its rows.
  const auto starts_entry = [&](const Line& line) {
    return by_times ? line.time.has_value() : !line.raw.starts_with("  ");
  };
  const size_t first = lines_of_heading(log);
  std::string text;
  const auto append = [&](size_t start, size_t end) {
    for (size_t i = start; i < end; ++i) {
      text += log.lines[i].raw;
    }
  };
  append(0, first);
  for (size_t end = log.lines.size(), start = end; start-- > first;) {
    if (start == first || first > 0 || starts_entry(log.lines[start])) {
      append(start, std::exchange(end, start));
    }
  }
  return text;
}

std::string_view message_of(const Line& line, std::string& buffer) {
  return metrics::without_prefixes(plain_text(line, buffer)).text;
}

}  // namespace jobctl::imports
