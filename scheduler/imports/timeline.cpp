#include "scheduler/imports/timeline.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "scheduler/metrics/log_line.hpp"

namespace jobctl::imports {
namespace {

namespace chrono = std::chrono;

enum class Dating : size_t { full, no_year, no_day };

Dating dating_of(Timestamp time) {
  if (metrics::has_year(time)) {
    return Dating::full;
  }
  return metrics::has_day(time) ? Dating::no_year : Dating::no_day;
}

Dating usual_dating(std::vector<Log>& logs) {
  std::array<std::pair<size_t, size_t>, 3> counts{};  // on lines that report, and on all
  for (const Log& log : logs) {
    for (const Line& line : log.lines) {
      if (line.time) {
        auto& count = counts.at(static_cast<size_t>(dating_of(*line.time)));
        count.first += line.reports ? 1 : 0;
        ++count.second;
      }
    }
  }
  return static_cast<Dating>(std::ranges::max_element(counts) - counts.begin());
}

Timestamp in_year(Timestamp time, chrono::year year) {
  const auto day = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date(day);
  return Timestamp(chrono::sys_days(year / date.month() / date.day())) + (time - day);
}

// Counts back from the last line, a day or a year earlier wherever the stamps jump ahead.
void complete_dates(Log& log, Dating dating, Timestamp today) {
  const Seconds tolerance = dating == Dating::no_day ? chrono::hours(12) : chrono::days(180);
  Timestamp limit = today + chrono::hours(14);  // the log's zone may be that far ahead
  for (Line& line : log.lines | std::views::reverse) {
    if (!line.time) {
      continue;
    }
    const auto day = chrono::floor<chrono::days>(limit);
    if (dating == Dating::no_day) {
      const Timestamp time = Timestamp(day) + line.time->time_since_epoch();
      line.time = time > limit ? time - chrono::days(1) : time;
    } else {
      const chrono::year year = chrono::year_month_day(day).year();
      const Timestamp time = in_year(*line.time, year);
      line.time = time > limit ? in_year(*line.time, year - chrono::years(1)) : time;
    }
    limit = *line.time + tolerance;
  }
}

struct Coverage {
  size_t reports = 0;
  size_t stamped_reports = 0;
  bool is_enclosed = true;  // by stamps before the first report and after the last
};

void add_coverage(const Log& log, Coverage& coverage) {
  const bool has_reports = std::ranges::any_of(log.lines, &Line::reports);
  bool has_stamp = false;
  bool is_open = false;
  for (const Line& line : log.lines) {
    has_stamp = has_stamp || line.time.has_value();
    is_open = is_open && !line.time;
    if (line.reports || !has_reports) {
      ++coverage.reports;
      coverage.stamped_reports += line.time ? 1 : 0;
      coverage.is_enclosed = coverage.is_enclosed && has_stamp;
      is_open = !line.time;
    }
  }
  coverage.is_enclosed = coverage.is_enclosed && !is_open;
}

}  // namespace

Timeline settle_times(std::vector<Log>& logs, Timestamp today) {
  const Dating dating = usual_dating(logs);
  Coverage coverage;
  Timeline timeline;
  for (Log& log : logs) {
    for (Line& line : log.lines) {
      line.time = line.time && dating_of(*line.time) == dating ? line.time : std::nullopt;
    }
    if (dating != Dating::full) {
      complete_dates(log, dating, today);
    }
    add_coverage(log, coverage);
    for (const Line& line : log.lines) {
      if (line.time) {
        timeline.first = std::min(timeline.first.value_or(*line.time), *line.time);
        timeline.last = std::max(timeline.last.value_or(*line.time), *line.time);
      }
    }
  }
  // TensorFlow prints each line twice, once with a stamp; and stamps only its start-up in Keras.
  timeline.dates_points = coverage.stamped_reports * 3 >= coverage.reports;
  const bool spans_work = timeline.dates_points || coverage.is_enclosed;
  return spans_work && timeline.last > timeline.first ? timeline : Timeline();
}

}  // namespace jobctl::imports
