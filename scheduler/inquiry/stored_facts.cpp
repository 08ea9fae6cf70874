#include "scheduler/inquiry/stored_facts.hpp"

#include <algorithm>

#include "scheduler/daemon/imported.hpp"
#include "scheduler/explain/setup.hpp"
#include "scheduler/store/attempts.hpp"
#include "scheduler/store/related_runs.hpp"
#include "scheduler/store/series.hpp"

namespace jobctl::inquiry {
namespace {

constexpr int most_repeats = 50;
constexpr int most_probes = 20;

std::map<std::string, double> last_values_of(store::Database& database, store::RunKey run) {
  std::map<std::string, double> values;
  for (const auto& [name, summary] : store::metric_summaries(database, run)) {
    values[name] = summary.last;
  }
  return values;
}

std::optional<double> in_seconds(const std::optional<Seconds>& duration) {
  return duration ? std::optional(duration->count()) : std::nullopt;
}

void sort_params(const store::RunRow& row, const config::PreparedRun& run,
                 explain::RunFacts& facts) {
  for (const auto& [name, value] : row.params) {
    if (std::ranges::count(run.location_params, name) > 0) {
      facts.locations[name] = value;
    } else if (name != "seed" && std::ranges::count(run.seed_params, name) == 0) {
      facts.params[name] = value;
    }
  }
}

// When a curve's points of the latest attempt were reported.
struct Reported {
  Timestamp first;
  Timestamp last;
  size_t count = 0;
};

void append_piece(const store::AttemptPoints& piece, explain::Curve& curve) {
  if (const auto resumed = piece.resumed_step()) {
    std::erase_if(curve.points,
                  [&](const explain::CurvePoint& point) { return point.step >= *resumed; });
  }
  for (const store::StoredPoint& point : piece.points) {
    curve.has_steps = curve.has_steps && point.step;
    curve.points.push_back({point.step.value_or(std::ssize(curve.points)), point.value});
  }
}

// The first point comes one interval after training began. Points that all came at once, as from a
// buffer, say nothing.
void split_duration(const store::RunRow& row, const Reported& reported, explain::RunFacts& facts) {
  const double span = (reported.last - reported.first).count();
  if (!row.started_at || !facts.duration || reported.count < 3 || span < 0.02 * *facts.duration) {
    return;
  }
  const double interval = span / static_cast<double>(reported.count - 1);
  const double startup =
      std::clamp((reported.first - *row.started_at).count() - interval, 0.0, *facts.duration);
  facts.phases.startup = startup;
  facts.phases.training = *facts.duration - startup;
}

// What a configuration's key leaves out, though it changes results.
std::string surroundings_of(store::Database& database, store::RunKey run) {
  const auto attempts = store::load_attempts(database, run);
  if (attempts.empty()) {
    return "";
  }
  const store::AttemptRecord& latest = attempts.back();
  return join({value_of(latest.fingerprint, "packages"), value_of(latest.fingerprint, "env"),
               value_of(latest.fingerprint, "cpu"), value_of(latest.fingerprint, "data"),
               value_of(latest.fingerprint, "workers"), latest.traits.gpu_model,
               std::to_string(latest.placement.cards.size())},
              " ");
}

// The card's model, or without one the processor's.
std::string hardware_of(const explain::RunFacts& run) {
  const auto cards = explain::cards_of(run);
  return cards && cards->count > 0 ? cards->name : explain::text_at(run.section("cpu"), {"model"});
}

std::optional<explain::Probe> probe_of(store::Database& database, const explain::RunFacts& facts) {
  for (const store::RunKey key :
       store::runs_in_group_on(database, "probe", facts.provider, most_probes)) {
    auto values = last_values_of(database, key);
    if (values["ms_per_step"] > 0 && hardware_of({.fingerprint = store::load_fingerprint(
                                                      database, key)}) == hardware_of(facts)) {
      const double disk = values["disk_mb_per_s"];
      return explain::Probe{store::load_run(database, key).id, values["ms_per_step"],
                            disk > 0 ? std::optional(disk) : std::nullopt};
    }
  }
  return std::nullopt;
}

}  // namespace

explain::RunFacts recorded_facts(store::Database& database, const store::RunRow& row,
                                 const store::RunSpec& spec) {
  const config::PreparedRun& run = spec.prepared;
  explain::RunFacts facts{.id = row.id,
                          .label = row.id,
                          .state = Json(row.state),
                          .reason = row.reason,
                          .provider = row.provider,
                          .is_imported = row.provider == daemon::imported_provider,
                          .command = row.command,
                          .seed = row.seed,
                          .declared_env = run.env,
                          .nodes = run.job.nodes,
                          .asked_for_gpus = run.job.gpus.count > 0,
                          .ran_in_place = run.job.in_place,
                          .fingerprint = store::load_fingerprint(database, row.key),
                          .duration = in_seconds(row.duration),
                          .last_values = last_values_of(database, row.key),
                          .point_counts = store::point_counts(database, row.key)};
  sort_params(row, run, facts);
  facts.phases.training = facts.duration;
  const auto attempts = store::load_attempts(database, row.key);
  if (!attempts.empty()) {
    facts.usage = attempts.back().usage;
    const bool was_queued_here =
        !facts.is_imported && attempts.front().started_at >= row.submitted_at;
    if (const auto started = attempts.front().started_at; started && was_queued_here) {
      facts.phases.queue = (*started - row.submitted_at).count();
    }
  }
  return facts;
}

void add_curves(store::Database& database, const store::RunRow& row, const Strings& names,
                explain::RunFacts& facts) {
  Reported finest;
  for (const std::string& name : names) {
    if (!facts.point_counts.contains(name)) {
      continue;
    }
    explain::Curve& curve = facts.curves[name];
    curve.points.reserve(facts.point_counts.at(name));
    Reported reported;
    int attempt = 0;
    store::visit_points(database, row.key, name, [&](const store::AttemptPoints& piece) {
      append_piece(piece, curve);
      if (piece.starts_attempt) {
        attempt = piece.attempt;
        reported = {.first = piece.points.front().time};
      }
      reported.last = piece.points.back().time;
      reported.count += piece.points.size();
    });
    finest = attempt == row.attempts && reported.count > finest.count ? reported : finest;
  }
  split_duration(row, finest, facts);
}

void add_related_runs(store::Database& database, const store::RunRow& row,
                      explain::RunFacts& facts) {
  const std::string surroundings = surroundings_of(database, row.key);
  for (const store::RunKey key :
       store::runs_of_same_configuration(database, row.key, most_repeats)) {
    if (surroundings_of(database, key) == surroundings) {
      const store::RunRow repeat = store::load_run(database, key);
      facts.repeats.push_back(
          {repeat.id, repeat.seed, last_values_of(database, key), in_seconds(repeat.duration)});
    }
  }
  facts.probe = probe_of(database, facts);
}

}  // namespace jobctl::inquiry
