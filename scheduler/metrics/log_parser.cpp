#include <functional>

#include "common/base/json.hpp"
#include "common/base/text.hpp"
#include "scheduler/metrics/bars.hpp"
#include "scheduler/metrics/column_table.hpp"
#include "scheduler/metrics/decoration.hpp"
#include "scheduler/metrics/formats.hpp"
#include "scheduler/metrics/message_reader.hpp"
#include "scheduler/metrics/noise_filter.hpp"
#include "scheduler/metrics/recent_values.hpp"
#include "scheduler/metrics/scan.hpp"
#include "scheduler/metrics/steps.hpp"
#include "scheduler/metrics/tables.hpp"
#include "scheduler/metrics/text_scanner.hpp"
#include "scheduler/metrics/user_patterns.hpp"

namespace jobctl::metrics {
namespace {

// What a terminal would show at one time: the text up to a newline, a return or a backspace.
struct Segment {
  std::string_view text;
  size_t length = 0;  // with its ending
  bool returns = false;
};

std::optional<Segment> next_segment(std::string_view bytes, bool at_end) {
  constexpr size_t longest_segment = 64 << 10;
  const std::string_view window = bytes.substr(0, longest_segment);
  const size_t end = find_far(window, [](char c) { return is_among(c, "\n\r\b"); });
  if (end < window.size()) {
    return Segment{window.substr(0, end), end + 1, window[end] != '\n'};
  }
  if (window.size() == longest_segment) {
    const size_t blank = window.find_last_of(" \t");
    const size_t length = blank == nowhere ? window.size() : blank + 1;
    return Segment{window.substr(0, length), length};
  }
  return at_end && !bytes.empty() ? std::optional(Segment{bytes, bytes.size()}) : std::nullopt;
}

enum class Redraw {
  never,
  later,  // the next segment may be drawn over this one
  now,    // this one is drawn over an earlier one
  moved,  // likewise, by a bar that moves on while it shows its old values
};

class LogParser final : public Parser {
 public:
  LogParser(const StringMap& user_patterns, const Json& saved) : patterns_(user_patterns) {
    if (saved.is_object()) {
      steps_.state = saved.value("steps", steps_.state);
      filter_.state = saved.value("filter", filter_.state);
      tables_.state = saved.value("tables", tables_.state);
      columns_.state = saved.value("columns", columns_.state);
      recent_ = saved.value("recent", recent_);
      last_section_ = saved.value("last_section", last_section_);
      over_text_ = saved.value("over_text", over_text_);
      wiped_ = saved.value("wiped", wiped_);
      estimator_trains_ = saved.value("estimator_trains", estimator_trains_);
    }
  }

  size_t parse(std::string_view bytes, bool at_end, const PointSink& sink) override {
    size_t consumed = 0;
    while (const auto segment = next_segment(bytes.substr(consumed), at_end)) {
      if (wiped_ && contains(segment->text, ", 'epoch': ") &&
          !follow_coming_bar(bytes.substr(consumed + segment->length)) && !at_end) {
        break;
      }
      parse_segment(*segment, sink);
      consumed += segment->length;
    }
    return consumed;
  }

  Json state() const override {
    return {{"steps", steps_.state},
            {"filter", filter_.state},
            {"tables", tables_.state},
            {"recent", recent_},
            {"last_section", last_section_},
            {"over_text", over_text_},
            {"wiped", wiped_},
            {"columns", columns_.state_to_store()},
            {"estimator_trains", estimator_trains_}};
  }

 private:
  // The Trainer wipes its bar, prints a dict and draws the bar again. Only that drawing is sure to
  // show the dict's step. False if it is too early to say whether one comes.
  bool follow_coming_bar(std::string_view rest) {
    constexpr size_t longest_bar = 2048;
    const std::string_view window = rest.substr(0, longest_bar);
    const std::string_view line = text_from(window, window.find_first_not_of('\r'));
    const size_t end = line.find_first_of("\r\n");
    const auto bar = find_tqdm_bar(line.substr(0, end));
    if (bar && bar->description.empty()) {
      steps_.follow_tqdm({}, bar->progress, true);
    }
    return bar || end != nowhere || window.size() == longest_bar;
  }

  void parse_segment(const Segment& segment, const PointSink& sink) {
    std::string_view line = without_escapes(segment.text, buffer_);
    const bool blank = skip_blanks(line, 0) == line.size();
    const bool was_over_text = over_text_;
    // Spaces wipe the line, as tqdm.write does before it prints.
    over_text_ = segment.returns && (line.empty() ? over_text_ : !blank);
    wiped_ = line.empty() ? wiped_ : blank && segment.returns;
    if (blank) {
      if (!segment.returns && line.empty() && !was_over_text) {
        parse_plain_line(line, Redraw::never, sink);
      }
      return;
    }
    Redraw redraw = segment.returns ? Redraw::later : Redraw::never;
    if (const auto bar = find_tqdm_bar(line)) {
      const bool nested = contains(segment.text, "\x1B[A");
      read_tqdm_bar(*bar, nested);
      report(line.substr(0, bar->length), Redraw::moved, sink);
      line.remove_prefix(bar->length);
      if (skip_blanks(line, 0) == line.size()) {
        return;
      }
    } else if (was_over_text) {
      redraw = Redraw::now;
    }
    parse_plain_line(line, redraw, sink);
  }

  void parse_plain_line(std::string_view line, Redraw redraw, const PointSink& sink) {
    reading_.clear();
    const Message message = without_prefixes(line);
    if (const auto bar = find_keras_bar(message.text)) {
      read_keras_bar(*bar);
      redraw = bar->drawn ? Redraw::now : redraw;
    } else if (!filter_.skips(message.text)) {
      read_message(message, line);
    }
    report(line, redraw, sink);
  }

  void read_tqdm_bar(const TqdmBar& bar, bool nested) {
    reading_.clear();
    reading_.facts.from_loop = true;
    const std::string_view description = without_prefixes(bar.description).text;
    scan_text(description, reading_);
    reading_.end_description();
    reader_.read(bar.postfix, reading_);
    filter_.follow(reading_);
    steps_.follow_tqdm(reading_, bar.progress, !nested && trim(description).empty());
  }

  void read_keras_bar(const KerasBar& bar) {
    reading_.facts.from_loop = true;
    const bool evaluates = steps_.is_keras_evaluation(bar.progress, bar.drawn);
    if (evaluates) {
      if (bar.progress.count < bar.progress.total) {
        return;  // averages over a part of the test set would spoil its best value
      }
      reading_.section = "eval_";
    }
    scan_text(bar.values, reading_);
    filter_.follow(reading_);
    if (!evaluates && !reading_.pairs().empty()) {
      steps_.follow_keras(bar.progress, bar.drawn);
    }
  }

  void read_message(const Message& message, std::string_view line) {
    const size_t indent = skip_blanks(message.text, 0);
    const std::string_view text = message.text.substr(indent);
    reading_.facts.is_alert = message.is_alert;
    reading_.facts.indented = indent > 0 || text.starts_with("- ") || text == "{";
    // PyTorch's ImageNet example sums up its "Test:" lines as " * Acc@1 76.1".
    if (text.starts_with("* ")) {
      reading_.section = last_section_;
    }
    if (!tables_.read(text, reading_) && !columns_.read(message.text, line, reading_)) {
      reader_.read(with_estimators_names(text), reading_);
    }
    reading_.facts.opens_dump = reading_.facts.opens_dump || text.starts_with("***** Running ");
    last_section_ = reading_.facts.position ? std::string_view(reading_.section) : "";
    filter_.follow(reading_);
    if (!filter_.is_configuration()) {
      steps_.follow_line(reading_);
    }
  }

  // TensorFlow's estimator calls its evaluation's loss by the name of its training's.
  std::string_view with_estimators_names(std::string_view text) {
    estimator_trains_ = estimator_trains_ || text.starts_with("loss = ");
    if (!estimator_trains_ || !text.starts_with("Saving dict for global step ")) {
      return text;
    }
    renamed_ = replace_all(text, " loss = ", " eval_loss = ");
    return renamed_;
  }

  void report(std::string_view line, Redraw redraw, const PointSink& sink) {
    bool in_description = false;
    const auto pass_on = [&](const Point& point) {
      if (redraw == Redraw::never || recent_.draw(point, in_description, redraw != Redraw::moved) ||
          redraw == Redraw::later) {
        sink(point);
      }
    };
    for (const Pair& pair : reading_.pairs()) {
      const std::string_view name = reading_.name_of(pair);
      in_description = pair.in_description;
      const Verdict verdict = patterns_.owns(name) ? Verdict::noise : filter_.judge(pair);
      if (verdict == Verdict::metric) {
        pass_on({name, steps_.step_for(name), pair.number.value});
      } else if (verdict == Verdict::doubtful) {
        recent_.hold({name, steps_.step_for(name), pair.number.value}, std::cref(pass_on));
      }
    }
    if (!patterns_.empty()) {
      in_description = false;
      patterns_.match(line, [&](std::string_view name, double value) {
        pass_on({name, steps_.step_for(name), value});
      });
    }
  }

  UserPatterns patterns_;
  Steps steps_;
  NoiseFilter filter_;
  Tables tables_;
  ColumnTable columns_;
  RecentValues recent_;
  std::string last_section_;
  bool over_text_ = false;  // the cursor is back at the start of a line that has text
  bool wiped_ = false;      // spaces were drawn over the line
  bool estimator_trains_ = false;
  MessageReader reader_;
  Reading reading_;
  std::string buffer_;
  std::string renamed_;
};

}  // namespace

std::unique_ptr<Parser> make_log_parser(const StringMap& user_patterns, const Json& saved_state) {
  return std::make_unique<LogParser>(user_patterns, saved_state);
}

}  // namespace jobctl::metrics
