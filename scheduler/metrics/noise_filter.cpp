#include "scheduler/metrics/noise_filter.hpp"

#include "common/base/json.hpp"
#include "common/base/text.hpp"
#include "scheduler/metrics/scan.hpp"

namespace jobctl::metrics {

JOBCTL_JSON_FIELDS(NoiseFilter::State, dump_lines, dump_separator, source_follows)

namespace {

// A setting or two prove little: scripts print "device: cuda" and then their results.
constexpr int signs_of_a_dump = 3;
constexpr int signs_of_a_nested_dump = 2;

int count_kind(const Reading& reading, NameKind kind) {
  return static_cast<int>(std::ranges::count(reading.pairs(), kind, &Pair::kind));
}

}  // namespace

bool NoiseFilter::skips(std::string_view message) {
  const size_t indent = skip_blanks(message, 0);
  const std::string_view text = message.substr(indent);
  const size_t word_end = skip_while(text, 0, [](char c) { return !is_among(c, ": "); });
  if (is_one_of(text.substr(0, word_end), {"final", "results", "summary"})) {
    state.dump_lines = 0;
  }
  const bool is_frame = text.starts_with("File \"");
  const bool is_source = state.source_follows && indent >= 2;
  state.source_follows = is_frame || (is_source && indent >= 4) ||
                         (contains(text, "Warning: ") && contains(text, ".py:"));
  const bool is_chatter =
      text.starts_with("[LightGBM] [") || text.starts_with("Modules in ") ||
      text.starts_with("Total FLOPs: ") || text.starts_with("CPU times: user ") ||
      (text.starts_with("Wall time") && text.ends_with('s') && split_words(text).size() <= 4);
  return is_frame || is_source || is_chatter;
}

void NoiseFilter::follow(const Reading& reading) {
  facts_ = reading.facts;
  const int settings = count_kind(reading, NameKind::setting);
  const bool has_quality = count_kind(reading, NameKind::quality) > 0;
  const bool is_result = has_quality && facts_.has_counter();
  const bool reports = has_quality || facts_.has_counter();
  const bool announced = facts_.names_dump && !reading.pairs().empty();
  is_dump_ = !facts_.from_loop && !is_result && (announced || settings >= (reports ? 3 : 2));
  is_progress_ = !is_dump_ && (facts_.is_alert ? is_result : reports);

  const bool same_style = facts_.separator != '\0' &&
                          (state.dump_separator == 0 || state.dump_separator == facts_.separator);
  if (is_result || (!facts_.indented && (!same_style || is_progress_))) {
    state.dump_lines = 0;
    state.dump_separator = 0;
  }
  in_dump_ = state.dump_lines >= (facts_.indented ? signs_of_a_nested_dump : signs_of_a_dump);
  if (facts_.opens_dump) {
    state.dump_lines = signs_of_a_dump;
    state.dump_separator = 0;
  } else if (settings + facts_.text_values > 0 && !is_progress_) {
    state.dump_lines = std::min(state.dump_lines + 1, signs_of_a_dump);
    state.dump_separator = static_cast<unsigned char>(facts_.separator);
  }
}

Verdict NoiseFilter::judge(const Pair& pair) const {
  if (pair.kind == NameKind::quality) {
    return Verdict::metric;
  }
  if (pair.in_call || (facts_.is_alert && !is_progress_) ||
      (pair.kind == NameKind::setting && !(is_progress_ && facts_.has_counter()))) {
    return Verdict::noise;
  }
  if (pair.in_sentence) {
    return Verdict::doubtful;
  }
  const bool announced = facts_.names_dump || (in_dump_ && facts_.indented);
  const bool only_numbers = !announced && !facts_.has_object && facts_.text_values == 0;
  if (is_progress_ || (!in_dump_ && (!is_dump_ || only_numbers))) {
    return Verdict::metric;
  }
  // People choose round numbers; measurements have digits.
  if (pair.kind != NameKind::tunable && pair.number.fraction_digits >= (announced ? 4 : 2)) {
    return Verdict::metric;
  }
  // The sections of a configuration share keys, which would pass for a changing value.
  return announced ? Verdict::noise : Verdict::doubtful;
}

}  // namespace jobctl::metrics
