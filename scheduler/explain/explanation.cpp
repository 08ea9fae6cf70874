#include "scheduler/explain/explanation.hpp"

#include "common/base/json.hpp"

namespace jobctl::explain {

JOBCTL_JSON_NAMES(Affects, results, speed, both)
JOBCTL_JSON_NAMES(Confidence, confirmed, likely, possible)
JOBCTL_JSON_NAMES(Parting, rounding, at_start, later)
JOBCTL_JSON_FIELDS(Finding, cause, affects, confidence, summary, evidence, advice)
JOBCTL_JSON_FIELDS(Phases, queue, startup, training)
JOBCTL_JSON_FIELDS(Speed, ratio, hardware_ratio, unexplained_ratio, hardware_source, differs, a, b,
                   notes)
JOBCTL_JSON_FIELDS(Unknown, what, runs, how)

void to_json(Json& json, const Explanation& explanation) {
  json = {{"a", explanation.a},
          {"b", explanation.b},
          {"verdict", explanation.verdict},
          {"findings", explanation.findings},
          {"first_divergence", nullptr},
          {"gap", nullptr},
          {"speed", explanation.speed},
          {"unknown", explanation.unknown}};
  if (const auto& parted = explanation.first_divergence) {
    json["first_divergence"] = {{"metric", parted->metric},    {"step", parted->step},
                                {"size", parted->size},        {"kind", parted->kind},
                                {"a", json_number(parted->a)}, {"b", json_number(parted->b)}};
  }
  if (const auto& gap = explanation.gap) {
    json["gap"] = {{"metric", gap->metric},
                   {"a", json_number(gap->a)},
                   {"b", json_number(gap->b)},
                   {"difference", json_number(gap->difference)},
                   {"spread", gap->spread},
                   {"repeats", gap->repeats},
                   {"within_noise", gap->within_noise}};
  }
}

}  // namespace jobctl::explain
