#include "scheduler/metrics/decoration.hpp"

#include <utility>

#include "common/base/text.hpp"
#include "scheduler/metrics/scan.hpp"
#include "scheduler/metrics/stamps.hpp"
#include "scheduler/metrics/vocabulary.hpp"

namespace jobctl::metrics {
namespace {

constexpr char escape = '\x1B';

size_t escape_length(std::string_view text) {
  if (char_at(text, 1) == '[') {
    return skip_while(text, 2, [](char c) { return c >= ' ' && c < '@'; }) + 1;
  }
  if (char_at(text, 1) == ']') {  // a link or a title; ends in BEL, or in a further escape
    const size_t end = skip_while(text, 2, [](char c) { return c != '\a' && c != escape; });
    return end + (char_at(text, end) == '\a' ? 1 : 0);
  }
  return skip_while(text, 1, [](char c) { return c >= ' ' && c < '0'; }) + 1;
}

// The functions named *_length measure the piece that `text` starts with; 0 if there is none.

size_t timestamp_length(std::string_view text) {
  const size_t start = named_date_length(text);
  if (!is_digit(char_at(text, start))) {
    return 0;
  }
  size_t end =
      skip_while(text, start, [](char c) { return is_digit(c) || is_among(c, "-/:.,+TZ"); });
  const std::string_view stamp = text.substr(start, end - start);
  const size_t colon = stamp.find(':');
  const bool is_clock = colon != nowhere && is_digit(char_at(stamp, colon + 1));
  const bool is_date =
      std::ranges::count_if(stamp, [](char c) { return c == '-' || c == '/'; }) >= 2 ||
      (stamp.size() == 5 && stamp[2] == '/' && char_at(text, 5) == ' ' && char_at(text, 8) == ':' &&
       is_digit(text[6]));
  const bool is_dotted_date = stamp.size() == 10 && stamp[2] == '.' && stamp[5] == '.' &&
                              char_at(text, 10) == ' ' && char_at(text, 13) == ':';
  if (!is_clock && !is_date && !is_dotted_date) {
    return 0;
  }
  const std::string_view rest = text.substr(end);
  end += rest.starts_with(" AM") || rest.starts_with(" PM") ? 3 : 0;
  const size_t zone = is_clock && char_at(text, end) == ' ' ? zone_length(text.substr(end + 1)) : 0;
  return zone > 0 ? end + 1 + zone : end;
}

size_t level_length(std::string_view text) {
  const std::string_view word = text.substr(0, skip_while(text, 0, is_upper));
  const char next = char_at(text, word.size());
  if (word.size() == 1 && is_among(word[0], "IWED") && is_blank(next)) {  // a viewer's icon
    const std::string_view rest = text.substr(skip_blanks(text, 1));
    const bool is_column = next == '\t' || char_at(text, 2) == ' ';
    return is_column || timestamp_length(rest) > 0 || leading_worker(rest, false) ? 1 : 0;
  }
  if (is_alphanumeric(next) || next == '_' || next == '=' ||
      !is_one_of(word,
                 {"info", "debug", "warning", "warn", "error", "critical", "fatal", "notice"})) {
    return 0;
  }
  if (next != ':') {
    return word.size();
  }
  // Python's default is LEVEL:logger:message.
  const size_t name_end = skip_while(
      text, word.size() + 1, [](char c) { return is_alphanumeric(c) || c == '_' || c == '.'; });
  return (char_at(text, name_end) == ':' ? name_end : word.size()) + 1;
}

// "I0930 13:31:34.584934 140152 estimator.py:2039]"; after a time, just "I loader.cc:44]".
size_t glog_length(std::string_view text, bool after_stamp) {
  const size_t digits_end = skip_while(text, 1, is_digit);
  if (!is_among(char_at(text, 0), "IWEF") || char_at(text, digits_end) != ' ' ||
      (digits_end != 5 && digits_end != 9 && (digits_end != 1 || !after_stamp))) {
    return 0;
  }
  const size_t close = text.substr(0, 200).find("] ");
  return close != nowhere && is_digit(text[close - 1]) ? close + 1 : 0;
}

bool is_logger_name(std::string_view name) {
  const bool is_place = contains(name, ".py") || std::ranges::count(name, ':') == 2;
  const auto is_plain = [](char c) { return is_letter(c) || c == '_' || c == '.'; };
  return !name.empty() && !contains(name, " ") &&
         (is_place || (std::ranges::all_of(name, is_plain) && !is_split(meaning_of(name))));
}

size_t bracket_length(std::string_view text, bool after_stamp) {
  const size_t close = text.starts_with('[') ? text.substr(0, 120).find(']') : nowhere;
  if (close == nowhere) {
    return 0;
  }
  const std::string_view inside = text.substr(1, close - 1);
  const bool is_stamp = (timestamp_length(inside) > 0 || level_length(inside) > 0) &&
                        !contains(inside, "=") && !contains(inside, "poch ") &&
                        !contains(inside, "tep ");
  if (!is_stamp && !is_one_of(inside, {"transformers", "stdout", "stderr"}) &&
      !(after_stamp && is_logger_name(inside))) {
    return 0;
  }
  return close + (char_at(text, close + 1) == ':' ? 2 : 1);
}

// A separator between a logger's fields, or its name before one.
size_t field_length(std::string_view text) {
  const std::string_view word = text.substr(0, skip_to_blank(text, 0));
  if (is_one_of(word, {"-", "|", ":", ">>"})) {
    return word.size();
  }
  const std::string_view rest = text.substr(skip_blanks(text, word.size()));
  return (rest.starts_with("- ") || rest.starts_with("| ")) && is_logger_name(word) ? word.size()
                                                                                    : 0;
}

size_t prefix_length(std::string_view text, bool after_stamp) {
  if (is_letter(char_at(text, 0)) && !is_upper(text[0])) {  // as most lines of metrics start
    return after_stamp ? field_length(text) : 0;
  }
  for (const size_t length : {timestamp_length(text), glog_length(text, after_stamp),
                              level_length(text), bracket_length(text, after_stamp)}) {
    if (length > 0) {
      return length;
    }
  }
  return after_stamp ? field_length(text) : 0;
}

bool marks_alert(std::string_view prefix) {
  return std::ranges::any_of(std::initializer_list<std::string_view>{"WARN", "ERROR", "CRITICAL",
                                                                     "FATAL", ".cc:", ".cpp:"},
                             [prefix](std::string_view mark) { return contains(prefix, mark); });
}

// `srun -l`'s "1: ", where what follows shows that the number is no step.
WorkerName task_label(std::string_view line) {
  const WorkerName task = leading_task_number(line);
  if (!task) {
    return {};
  }
  const std::string_view rest = line.substr(skip_blanks(line, task.length));
  const Counter counter = counter_named(rest.substr(0, skip_while(rest, 0, is_letter)));
  const bool is_safe = counter == Counter::step || counter == Counter::epoch ||
                       level_length(rest) > 0 || glog_length(rest, false) > 0 ||
                       leading_worker(rest, false) ||
                       parse_stamp(rest.substr(rest.starts_with('[') ? 1 : 0));
  return is_safe ? task : WorkerName{};
}

// The outermost name counts, unless a launcher's tag tells apart the processes of that machine.
void note_worker(const WorkerName& name, Message& message) {
  const bool is_machine = message.worker.scope == WorkerName::Scope::replica ||
                          message.worker.scope == WorkerName::Scope::pod;
  if (message.worker && name.scope == WorkerName::Scope::local && !message.machine) {
    message.machine = std::exchange(message.worker, name);
  } else if (!message.worker || (is_machine && name.scope == WorkerName::Scope::global)) {
    message.worker = name;
  }
}

void note_stamp(std::string_view prefix, Message& message) {
  const std::string_view text = prefix.substr(prefix.starts_with('[') ? 1 : 0);
  if (message.stamp.empty() &&
      (is_digit(char_at(text, 0)) || is_digit(char_at(text, 1)) || named_date_length(text) > 0)) {
    message.stamp = text;
  }
}

// Tabs part a viewer's columns, and so do runs of spaces once a terminal has shown them. Other
// blanks but the first are the message's own indentation.
std::string_view after_gap(std::string_view text, bool follows_column) {
  const std::string_view gap = text.substr(0, skip_blanks(text, 0));
  if (const size_t tab = gap.rfind('\t'); tab != nowhere) {
    return text.substr(tab + 1);
  }
  return text.substr(follows_column ? gap.size() : std::min<size_t>(gap.size(), 1));
}

}  // namespace

std::string_view without_escapes(std::string_view line, std::string& buffer) {
  size_t found = line.find(escape);
  if (found == nowhere) {
    return line;
  }
  buffer.clear();
  for (; found != nowhere; found = line.find(escape)) {
    buffer += line.substr(0, found);
    line = text_from(line, found + escape_length(line.substr(found)));
  }
  buffer += line;
  return buffer;
}

Message without_prefixes(std::string_view line) {
  Message message{.worker = trailing_worker(line)};
  line.remove_suffix(message.worker.length);
  // A viewer calls all of stderr ERROR, so only the levels that the job printed count.
  const bool levels_are_viewers = static_cast<bool>(message.worker);
  size_t own_start = 0;
  size_t end = 0;
  while (true) {
    const size_t start = end == 0 ? 0 : skip_blanks(line, end);
    const std::string_view rest = line.substr(start);
    WorkerName name = leading_worker(rest, !message.stamp.empty());
    if (!name && end == 0) {
      name = task_label(rest);
    }
    const size_t length = name ? name.length : prefix_length(rest, end > 0);
    if (length == 0) {
      break;
    }
    end = start + length;
    if (name) {
      note_worker(name, message);
      own_start = name.scope == WorkerName::Scope::replica ? end : own_start;
    } else {
      note_stamp(rest, message);
    }
  }
  if (end == 0) {
    message.text = line;
    return message;
  }
  message.text = after_gap(line.substr(end), own_start == end || levels_are_viewers);
  message.is_alert = !levels_are_viewers && marks_alert(line.substr(own_start, end - own_start));
  return message;
}

}  // namespace jobctl::metrics
