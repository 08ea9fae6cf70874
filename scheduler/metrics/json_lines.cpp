#include <cmath>

#include "common/base/encoding.hpp"
#include "common/base/json.hpp"
#include "scheduler/metrics/formats.hpp"
#include "scheduler/metrics/object_reader.hpp"
#include "scheduler/metrics/scan.hpp"
#include "scheduler/metrics/vocabulary.hpp"

namespace jobctl::metrics {
namespace {

// What a key is for. Of those that give the step, a later one here wins.
enum class Role { none, metric, time, metric_and_step, fallback_step, step };

Role role_in_metrics_file(std::string_view key, double value) {
  if (key == "timestamp" || key == "_timestamp") {
    return Role::time;
  }
  const Counter counter = whole_number(value) ? counter_named(key) : Counter::none;
  if (counter == Counter::step) {
    return key == "step" ? Role::step : Role::fallback_step;
  }
  return counter == Counter::epoch ? Role::metric_and_step : Role::metric;
}

Role role_in_hypertune_file(std::string_view key, double /*value*/) {
  if (key == "timestamp") {
    return Role::time;
  }
  if (key == "global_step") {
    return Role::step;
  }
  return key == "trial" || key == "checkpoint_path" ? Role::none : Role::metric;
}

class JsonLinesParser final : public Parser {
 public:
  using RoleOfKey = Role (*)(std::string_view key, double value);

  JsonLinesParser(RoleOfKey role_of, const Json& saved)
      : role_of_(role_of), in_long_line_(saved.is_object() && saved.value("in_long_line", false)) {}

  size_t parse(std::string_view bytes, bool at_end, const PointSink& sink) override {
    constexpr size_t longest_line = 1 << 20;
    size_t consumed = 0;
    while (consumed < bytes.size()) {
      const size_t end = skip_while(bytes, consumed, [](char c) { return c != '\n' && c != '\r'; });
      const size_t newline = end < bytes.size() ? end : nowhere;
      const std::string_view line = bytes.substr(consumed, newline - consumed);
      const bool too_long = in_long_line_ || line.size() > longest_line;
      if (!too_long) {
        if (newline == nowhere && !at_end) {
          break;
        }
        parse_line(line, sink);
      }
      in_long_line_ = too_long && newline == nowhere;
      consumed = newline == nowhere ? bytes.size() : newline + 1;
    }
    return consumed;
  }

  Json state() const override { return {{"in_long_line", in_long_line_}}; }

 private:
  void parse_line(std::string_view line, const PointSink& sink) {
    line.remove_prefix(line.starts_with("\xEF\xBB\xBF") ? 3 : 0);
    if (find_far(line, [](unsigned char c) { return c >= 0x80; }) < line.size()) {
      line = decoded_ = from_utf8_or_windows(line);
    }
    // Writers that share the file can leave several objects on a line.
    while (const auto length = reader_.read(line)) {
      report_object(sink);
      line.remove_prefix(*length);
    }
  }

  void report_object(const PointSink& sink) {
    Point point;
    Role step_role = Role::time;
    metrics_.clear();
    for (const auto& member : reader_.members()) {
      if (!member.number) {
        continue;
      }
      const double value = member.number->value;
      const Role role = role_of_(reader_.name_of(member), value);
      if (role == Role::time && std::isfinite(value)) {
        point.time = Timestamp(Seconds(value));
      } else if (role > step_role) {
        step_role = role;
        point.step = whole_number(value);
      }
      if (role == Role::metric || role == Role::metric_and_step) {
        metrics_.push_back(&member);
      }
    }
    for (const auto* member : metrics_) {
      point.name = reader_.name_of(*member);
      point.value = member->number->value;
      sink(point);
    }
  }

  RoleOfKey role_of_;
  bool in_long_line_;
  std::string decoded_;
  ObjectReader reader_;
  std::vector<const ObjectReader::Member*> metrics_;
};

}  // namespace

std::unique_ptr<Parser> make_json_lines_parser(const Json& saved_state) {
  return std::make_unique<JsonLinesParser>(role_in_metrics_file, saved_state);
}

std::unique_ptr<Parser> make_hypertune_parser(const Json& saved_state) {
  return std::make_unique<JsonLinesParser>(role_in_hypertune_file, saved_state);
}

}  // namespace jobctl::metrics
