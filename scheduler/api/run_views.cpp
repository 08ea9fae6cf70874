#include "scheduler/api/run_views.hpp"

#include <algorithm>

#include "common/base/json_values.hpp"
#include "scheduler/daemon/comparison.hpp"
#include "scheduler/inquiry/inquiry.hpp"
#include "scheduler/store/series.hpp"

namespace jobctl::api {
namespace {

void add_warnings(Json& view, const StringMap& warnings) {
  view["warnings"] = view["warning_codes"] = Json::array();
  for (const auto& [code, message] : warnings) {
    view["warnings"].push_back(message);
    view["warning_codes"].push_back(code);
  }
}

// Why a run waits changes with every other run, so it is asked for and not stored.
void add_queue_state(const core::Scheduler& scheduler, Json& view) {
  const core::Run* run = scheduler.find(view.at("id"));
  if (!run) {
    return;
  }
  view["paused"] = run->paused;
  if (run->state == core::State::queued && view.at("state") == "queued") {
    view["reason"] = text_or_null(scheduler.why_waiting(*run, now()));
  } else if (run->cancelling) {
    const Json& activity = view.at("reason");
    view["reason"] =
        "being cancelled" + (activity.is_string() ? "; " + activity.get<std::string>() : "");
  } else if (view.at("state") == "starting" && view.at("reason").is_null()) {
    view["reason"] = "copying its code and hashing its data";
  }
}

Json brief_view(store::Database& database, const store::RunRow& row) {
  const bool is_running = row.state == core::State::running && row.started_at;
  Json view = {
      {"id", row.id},
      {"name", row.name},
      {"group", text_or_null(row.group)},
      {"state", row.state},
      {"reason", text_or_null(row.reason)},
      {"exit_code", row.exit_code},
      {"provider", text_or_null(row.provider)},
      {"command", row.command},
      {"params", row.params},
      {"seed", row.seed},
      {"metrics", daemon::last_values(database, row.key)},
      {"paused", false},
      {"priority", row.priority},
      {"pinned", row.pinned},
      {"submitted_at", row.submitted_at},
      {"started_at", row.started_at},
      {"ended_at", row.ended_at},
      {"duration", is_running ? std::max(Seconds(0), now() - *row.started_at) : row.duration}};
  view["cost"] = row.cost;
  view["gpus"] = Json::array();
  if (row.state == core::State::starting || row.state == core::State::running) {
    const auto attempts = store::load_attempts(database, row.key);
    view["cost"] = store::cost_of(attempts);
    view["gpus"] = attempts.empty() ? Strings() : attempts.back().placement.cards;
    view["reason"] = attempts.empty() ? Json() : text_or_null(attempts.back().report.activity);
  }
  add_warnings(view, row.warnings);
  return view;
}

Json attempt_view(const store::AttemptRecord& attempt) {
  Json view = {{"number", attempt.number},
               {"state", attempt.state},
               {"provider", attempt.placement.provider},
               {"gpus", attempt.placement.cards},
               {"started_at", attempt.started_at},
               {"ended_at", attempt.ended_at},
               {"duration", attempt.duration},
               {"exit_code", attempt.exit_code},
               {"reason", text_or_null(attempt.reason)},
               {"usage", attempt.usage},
               {"machine", text_or_null(attempt.report.machine)},
               {"job", text_or_null(attempt.report.job)},
               {"url", text_or_null(attempt.report.url)},
               {"price_per_hour", attempt.report.price_per_hour},
               {"cost", store::cost_of(attempt)},
               {"restarts", attempt.report.restarts},
               {"preempted", attempt.outcome == record::Outcome::preempted}};
  add_warnings(view, attempt.warnings);
  return view;
}

}  // namespace

Json brief_views(const Call& call, const std::vector<store::RunRow>& rows) {
  Json views = Json::array();
  call.read([&](store::Database& database) {
    for (const store::RunRow& row : rows) {
      views.push_back(brief_view(database, row));
    }
  });
  if (!std::ranges::all_of(rows, core::is_finished, &store::RunRow::state)) {
    call.daemon().queue.inspect([&](const core::Scheduler& scheduler) {
      for (Json& view : views) {
        add_queue_state(scheduler, view);
      }
    });
  }
  return views;
}

Json full_view(const Call& call, const store::RunRow& row) {
  Json view = brief_views(call, {row}).front();
  call.read([&](store::Database& database) {
    const store::RunSpec spec = store::load_spec(database, row.key);
    view["job"] = spec.prepared.job;
    view["lr_scaling"] = spec.prepared.lr_scaling;
    view["point_counts"] = store::point_counts(database, row.key);
    view["rerun_of"] = text_or_null(spec.rerun_of);
    view["folder"] = row.has_files ? Json(call.daemon().home.run_folder(row)) : Json();
    view["fingerprint"] = store::load_fingerprint(database, row.key);
    Json& attempts = view["attempts"] = Json::array();
    for (const store::AttemptRecord& attempt : store::load_attempts(database, row.key)) {
      attempts.push_back(attempt_view(attempt));
    }
  });
  for (const explain::Finding& fault : inquiry::worker_faults(call.daemon(), row)) {
    view["warnings"].push_back(fault.summary);
    view["warning_codes"].push_back(fault.cause);
  }
  return view;
}

}  // namespace jobctl::api
