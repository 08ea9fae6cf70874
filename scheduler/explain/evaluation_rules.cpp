#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include "scheduler/explain/rules.hpp"
#include "scheduler/explain/setup.hpp"
#include "scheduler/explain/words.hpp"

namespace jobctl::explain {
namespace {

struct Evaluated {
  int64_t total = 0;
  std::optional<int64_t> positives;
  std::string source;
};

std::optional<int64_t> as_count(std::optional<double> value) {
  const bool is_count = value && *value >= 0 && *value < 1e15 && *value == std::floor(*value);
  return is_count ? std::optional(std::llround(value.value_or(0))) : std::nullopt;
}

Evaluated from_confusion(const std::vector<int64_t>& counts, std::string source) {
  return {counts[0] + counts[1] + counts[2] + counts[3], counts[2] + counts[3], std::move(source)};
}

// "[tn fp fn tp]" or, over two lines, "[[tn fp] [fn tp]]"; with or without commas.
std::optional<std::vector<int64_t>> counts_in_brackets(std::string_view text) {
  const bool is_matrix = text.starts_with("[[");
  const size_t end = text.substr(0, 120).find(is_matrix ? "]]" : "]");
  if (end == std::string_view::npos) {
    return std::nullopt;
  }
  std::string inside(text.substr(1, end - 1));
  std::ranges::replace_if(
      inside, [&](char c) { return c == ',' || (is_matrix && (c == '[' || c == ']')); }, ' ');
  std::vector<int64_t> counts;
  for (const std::string_view word : split_words(inside)) {
    const auto count = as_count(parse_double(word));
    if (!count) {
      return std::nullopt;
    }
    counts.push_back(*count);
  }
  return counts.size() == 4 ? std::optional(counts) : std::nullopt;
}

std::optional<Evaluated> last_confusion_in_log(const RunFacts& run) {
  constexpr int64_t fewest_examples = 20;
  if (run.log.nodes().empty()) {
    return std::nullopt;
  }
  const std::string_view text = run.log.nodes().front().text;
  for (size_t at = text.rfind('['); at != std::string_view::npos;
       at = at == 0 ? at - 1 : text.rfind('[', at - 1)) {
    const auto counts = counts_in_brackets(text.substr(at));
    const std::string_view line = counts ? line_around(text, at) : "";
    // Shapes, layer lists and the like are four whole numbers too.
    if (counts && !contains_listed(to_lower(line),
                                   "shape size layer dims channel kernel stride device gpus ids "
                                   "hidden depth milestone seeds namespace config box indices")) {
      const std::string shown =
          fmt::format("[{} {} {} {}]", (*counts)[0], (*counts)[1], (*counts)[2], (*counts)[3]);
      if (Evaluated found = from_confusion(*counts, "tn, fp, fn and tp of " + shown);
          found.total >= fewest_examples) {
        return found;
      }
    }
  }
  return std::nullopt;
}

std::optional<int64_t> count_named(const RunFacts& run, std::string_view names) {
  for (const auto& [name, value] : run.last_values) {
    if (is_listed(replace_all(to_lower(name), " ", "_"), names) ||
        is_listed(plain_name(name), names)) {
      return as_count(value);
    }
  }
  return std::nullopt;
}

std::optional<Evaluated> evaluated_by(const RunFacts& run) {
  std::vector<int64_t> counts;
  for (const char* names :
       {"tn true_negatives", "fp false_positives", "fn false_negatives", "tp true_positives"}) {
    if (const auto count = count_named(run, names)) {
      counts.push_back(*count);
    }
  }
  if (counts.size() == 4) {
    return from_confusion(counts, "its metrics tn, fp, fn and tp");
  }
  if (auto found = last_confusion_in_log(run)) {
    return found;
  }
  if (const auto total =
          count_named(run,
                      "eval_count eval_samples eval_examples test_count test_samples "
                      "test_examples val_count val_samples n_eval n_test n_val evaluated")) {
    return Evaluated{*total, std::nullopt, "its own count"};
  }
  // "Accuracy: 9860/10000"
  const std::string line = to_lower(run.log.line_with({"test set: average loss"}).value_or(""));
  const size_t slash = line.find('/', line.find("accuracy"));
  const auto total = slash == std::string::npos ? std::nullopt : integer_from(line, slash + 1);
  return total ? std::optional(Evaluated{*total, std::nullopt, "its accuracy's fraction"})
               : std::nullopt;
}

std::string describe(const RunFacts& run, const Evaluated& evaluated) {
  return fmt::format(
      "{} scored {} examples{}, by {}", run.label, evaluated.total,
      evaluated.positives ? fmt::format(", {} of them positive", *evaluated.positives) : "",
      evaluated.source);
}

// The size of the batches, if the count is a whole number of them and less than one off.
std::optional<int64_t> whole_batches(const RunFacts& run, int64_t total, int64_t other_total) {
  const auto batch = param_among(
      run, "per_device_eval_batch_size eval_batch_size eval_batch test_batch_size val_batch_size " +
               std::string(batch_params));
  const auto global =
      as_count(batch ? std::optional(batch->value * worker_count(run)) : std::nullopt);
  if (!global || *global == 0 || total % *global != 0 || std::abs(total - other_total) >= *global) {
    return std::nullopt;
  }
  return global;
}

std::string last_batch_note(const Pair& pair, int64_t in_a, int64_t in_b) {
  const auto batch_a = whole_batches(pair.a, in_a, in_b);
  const auto batch_b = whole_batches(pair.b, in_b, in_a);
  const std::string_view fate_a = in_a < in_b ? "dropped" : "filled up";
  const std::string_view fate_b = in_b < in_a ? "dropped" : "filled up";
  if (in_a == in_b || (!batch_a && !batch_b)) {
    return "";
  }
  if (batch_a && batch_b) {
    return fmt::format(
        "both counts are whole numbers of batches, of {} in A and {} in B, so either "
        "A's last batch was {} or B's was {}",
        *batch_a, *batch_b, fate_a, fate_b);
  }
  return fmt::format("{}'s count is a whole number of batches of {}, so its last batch was {}",
                     batch_a ? pair.a.label : pair.b.label, batch_a.value_or(batch_b.value_or(0)),
                     batch_a ? fate_a : fate_b);
}

constexpr std::string_view evaluation_advice =
    "Score each example exactly once: keep the last partial batch, do not pad or wrap around, and "
    "check the count. Evaluating on one device does that.";

}  // namespace

Suspicion evaluation_set_differs(const Pair& pair) {
  const auto in_a = evaluated_by(pair.a);
  const auto in_b = evaluated_by(pair.b);
  if (!in_a || !in_b || pair.a.is_active() || pair.b.is_active()) {
    return std::nullopt;
  }
  const bool totals_differ = in_a->total != in_b->total;
  if (!totals_differ &&
      (!in_a->positives || !in_b->positives || in_a->positives == in_b->positives)) {
    return std::nullopt;
  }
  Suspect suspect{
      .cause = "eval-set",
      .on_results = weight::proven,
      .summary = "The models were not scored on the same examples: " +
                 (totals_differ
                      ? fmt::format("A on {} and B on {}.", in_a->total, in_b->total)
                      : fmt::format("both on {}, but A's had {} positives and B's {}.", in_a->total,
                                    in_a->positives.value_or(0), in_b->positives.value_or(0))),
      .evidence = {describe(pair.a, *in_a), describe(pair.b, *in_b)},
      .advice = std::string(evaluation_advice),
      .is_fault = true};
  if (std::string note = last_batch_note(pair, in_a->total, in_b->total); !note.empty()) {
    suspect.evidence.push_back(std::move(note));
  }
  // Other data, or another seed's split, would be the reason behind it.
  if (data_differs(pair).value_or(Suspect()).on_results >= weight::strong) {
    suspect.on_results = weight::good;
  } else if (!totals_differ && pair.a.seed != pair.b.seed && pair.a.seed && pair.b.seed) {
    suspect.on_results = weight::open;
  }
  return suspect;
}

Suspicion evaluation_is_padded(const Subject& subject) {
  const auto line =
      subject.own_line({"eval dataset not divisible by process number", "replicates some samples"});
  if (!line) {
    return std::nullopt;
  }
  return Suspect{.cause = "eval-set",
                 .on_results = weight::likely,
                 .summary = fmt::format("{} repeats some examples in its evaluation, to give every "
                                        "worker the same number.",
                                        subject.run.label),
                 .evidence = {subject.quote(*line)},
                 .advice = std::string(evaluation_advice)};
}

}  // namespace jobctl::explain
