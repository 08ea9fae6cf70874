#include "scheduler/imports/ending.hpp"

#include <algorithm>
#include <span>

#include "common/base/text.hpp"
#include "scheduler/metrics/scan.hpp"
#include "scheduler/metrics/worker_names.hpp"

namespace jobctl::imports {
namespace {

using LineSpan = std::span<const Line* const>;

std::string_view bare_message(const Line& line, std::string& buffer) {
  const std::string_view text = message_of(line, buffer);
  return trim(text.substr(metrics::leading_task_number(text).length));
}

// "ValueError: ...", "KeyboardInterrupt" or "socket.timeout: ...". A viewer may have dropped the
// indentation that tells it from a line of code.
bool is_exception(std::string_view text) {
  const std::string_view name = text.substr(0, text.find(':'));
  const std::string_view last = name.substr(name.rfind('.') + 1);
  const auto in_name = [](char c) { return metrics::is_alphanumeric(c) || c == '_' || c == '.'; };
  return !last.empty() && std::ranges::all_of(name, in_name) &&
         (metrics::is_upper(last[0]) || (last != name && text.size() > name.size() + 1));
}

// `lines` start at a traceback's heading. The index of its exception, or of the last line.
size_t end_of_traceback(LineSpan lines) {
  std::string buffer;
  const auto found = std::find_if(lines.begin() + 1, lines.end(), [&](const Line* line) {
    return is_exception(bare_message(*line, buffer));
  });
  return std::min(static_cast<size_t>(found - lines.begin()), lines.size() - 1);
}

Ending traceback_at_end(LineSpan lines) {
  constexpr size_t most_lines_after = 100;  // a launcher's summary, or a library's farewell
  std::string buffer;
  Ending ending;
  size_t lines_after = 0;
  for (size_t i = 0; i < lines.size(); ++i) {
    if (!contains(lines[i]->raw, "Traceback (most recent call last)")) {
      ending = lines[i]->reports || ++lines_after > most_lines_after ? Ending() : ending;
      continue;
    }
    const bool is_ignored = i > 0 && contains(lines[i - 1]->raw, "Exception ignored");
    i += end_of_traceback(lines.subspan(i));
    const std::string_view exception = bare_message(*lines[i], buffer);
    // A launcher's own exception only says that a worker has failed.
    const bool is_echo = ending.line != nullptr && (contains(exception, "ChildFailedError") ||
                                                    contains(exception, "CalledProcessError"));
    if (!is_ignored && !is_echo) {
      ending = {record::Outcome::failed,
                is_exception(exception) ? "its log ends in a traceback: " + std::string(exception)
                                        : "its log ends in a traceback",
                lines[i]};
    }
    lines_after = 0;
  }
  return ending;
}

Ending last_word_of_service(LineSpan lines) {
  std::string buffer;
  Ending ending;
  for (const Line* line : lines.last(std::min<size_t>(lines.size(), 20))) {
    const std::string_view text = bare_message(*line, buffer);
    const bool is_slurm = text.starts_with("slurmstepd") && contains(text, " CANCELLED AT ");
    const std::string reason = "its log ends with: " + std::string(text);
    if (text == "Job failed." || (is_slurm && contains(text, " DUE TO ")) ||
        (text.starts_with("slurmstepd") && contains(text, "oom")) ||
        text.starts_with("Segmentation fault")) {
      ending = {record::Outcome::failed, reason, line};
    } else if (text == "Job cancelled." || is_slurm) {
      ending = {record::Outcome::cancelled, reason, line};
    } else if (text == "Job completed successfully.") {
      ending = {.line = line};
    }
  }
  return ending;
}

}  // namespace

Ending ending_of(const Rank& rank) {
  Ending traceback = traceback_at_end(rank.lines);
  Ending last_word = last_word_of_service(rank.lines);
  const bool is_overruled =
      last_word.line != nullptr && last_word.outcome != record::Outcome::failed;
  return traceback.line != nullptr && !is_overruled ? traceback : last_word;
}

}  // namespace jobctl::imports
