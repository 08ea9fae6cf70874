#include "scheduler/imports/notebook.hpp"

#include <algorithm>

#include "common/base/error.hpp"
#include "common/base/json_values.hpp"
#include "common/base/text.hpp"
#include "scheduler/imports/html_tables.hpp"
#include "scheduler/metrics/stamps.hpp"

namespace jobctl::imports {
namespace {

// A notebook's text is a string, or a list of them.
std::string joined(const Json& value, std::string_view after_each = "") {
  std::string text;
  for (const Json& piece : value) {  // a string iterates as itself
    if (piece.is_string()) {
      text.append(piece.get_ref<const std::string&>()).append(after_each);
    }
  }
  return text;
}

std::string shown_text(const Json& data) {
  std::string plain = joined(member(data, "text/plain"));
  if (plain.empty() || plain.starts_with('<')) {  // "<IPython.core.display.HTML object>"
    plain = tables_as_text(joined(member(data, "text/html")));
  }
  return plain;
}

void append_output(const Json& output, std::string& text) {
  if (member(output, "output_type") == "stream") {
    text += replace_all(joined(member(output, "text")), "\r\n", "\n");
    return;
  }
  const std::string shown =
      shown_text(member(output, "data")) + joined(member(output, "traceback"), "\n");
  if (!shown.empty()) {
    text += text.empty() || text.ends_with('\n') ? "" : "\n";
    text += shown.ends_with('\n') ? shown : shown + "\n";
  }
}

struct CellTime {
  Seconds duration;
  Timestamp end;
};

std::optional<CellTime> time_between(const Json& times, const char* first, const char* last) {
  const auto start = metrics::parse_stamp(joined(member(times, first)));
  const auto end = metrics::parse_stamp(joined(member(times, last)));
  return start && end && *end >= *start ? std::optional(CellTime{*end - *start, *end})
                                        : std::nullopt;
}

std::optional<CellTime> time_of_cell(const Json& metadata) {
  const Json& jupyter = member(metadata, "execution");
  for (const auto& time :
       {time_between(jupyter, "iopub.execute_input", "shell.execute_reply"),
        time_between(jupyter, "iopub.status.busy", "iopub.status.idle"),
        time_between(member(metadata, "papermill"), "start_time", "end_time"),
        time_between(member(metadata, "ExecuteTime"), "start_time", "end_time")}) {
    if (time) {
      return time;
    }
  }
  const Json& colab = member(metadata, "executionInfo");
  const Json& elapsed = member(colab, "elapsed");
  const Json& end = member(colab, "timestamp");
  if (!elapsed.is_number() || !end.is_number() || elapsed < 0 || end < 0 || end > 1e13) {
    return std::nullopt;
  }
  return CellTime{Seconds(elapsed.get<double>() / 1000),
                  Timestamp(Seconds(end.get<double>() / 1000))};
}

// The pauses between cells are the user's time, not the job's.
void add_times(const Json& cells, Transcript& transcript) {
  Seconds total{0};
  std::optional<Timestamp> end;
  for (const Json& cell : cells) {
    if (const auto time = time_of_cell(member(cell, "metadata"))) {
      total += time->duration;
      end = std::max(end.value_or(time->end), time->end);
    } else if (!member(cell, "outputs").empty()) {
      return;
    }
  }
  transcript.duration = total;
  transcript.ended_at = end;
}

std::string card_of_runtime(const Json& metadata) {
  const std::string kaggle = joined(member(member(metadata, "kaggle"), "accelerator"));
  if (kaggle.starts_with("nvidia")) {
    return kaggle.substr(kaggle.starts_with("nvidiaTesla") ? 11 : 6);
  }
  // Colab keeps the type of the last card after a switch to another runtime.
  return member(metadata, "accelerator") == "GPU"
             ? joined(member(member(metadata, "colab"), "gpuType"))
             : "";
}

std::string failure_of(const Json& error, size_t cell) {
  const std::string message = joined(member(error, "evalue"));
  const std::string_view first_line = trim(message).substr(0, trim(message).find('\n'));
  return fmt::format("cell {} raised {}{}{}", cell, joined(member(error, "ename")),
                     first_line.empty() ? "" : ": ", first_line);
}

}  // namespace

Transcript read_notebook(const Json& notebook, const std::string& name) {
  const Json& cells = member(notebook, "cells");
  if (!cells.is_array()) {
    throw bad_input("{} is not in notebook format 4; `jupyter nbconvert --to notebook` converts it",
                    name);
  }
  Transcript transcript{.is_in_order = true, .gpu = card_of_runtime(member(notebook, "metadata"))};
  size_t number = 0;
  for (const Json& cell : cells) {
    ++number;
    for (const Json& output : member(cell, "outputs")) {
      append_output(output, transcript.text);
      if (member(output, "output_type") == "error" && transcript.failure.empty()) {
        transcript.failure = failure_of(output, number);
      }
    }
    transcript.text += transcript.text.empty() || transcript.text.ends_with('\n') ? "" : "\n";
  }
  if (transcript.text.empty() && transcript.failure.empty()) {
    throw bad_input(
        "{} has no outputs, and is not the result file of an exported notebook; run it, and save "
        "it with its outputs",
        name);
  }
  add_times(cells, transcript);
  return transcript;
}

}  // namespace jobctl::imports
