#include <algorithm>
#include <cmath>

#include "common/base/json_values.hpp"
#include "scheduler/analysis/thinning.hpp"
#include "scheduler/api/routes.hpp"
#include "scheduler/store/series.hpp"

namespace jobctl::api {
namespace {

using Curve = std::vector<analysis::CurvePoint>;

analysis::CurveWindow window_of(const Call& call) {
  analysis::CurveWindow window;
  window.points = static_cast<size_t>(call.integer("points", 2, 100'000).value_or(1000));
  window.from = call.number("from").value_or(window.from);
  window.to = call.number("to").value_or(window.to);
  return window;
}

Json curve_view(Curve points, const analysis::CurveWindow& window) {
  const analysis::ThinnedCurve curve = analysis::thin_curve(std::move(points), window);
  Json x = Json::array();
  Json y = Json::array();
  for (const analysis::CurvePoint& point : curve.points) {
    x.emplace_back(point.x);
    y.push_back(std::isfinite(point.y) ? Json(point.y) : Json());
  }
  return {{"x", std::move(x)}, {"y", std::move(y)}, {"count", curve.count}};
}

double seconds_between(Timestamp start, Timestamp time) {
  return std::round((time - start).count() * 1000) / 1000;
}

// By step, or by the time since `start`.
Curve load_curve(store::Database& database, store::RunKey run, const std::string& name,
                 std::optional<Timestamp> start) {
  Curve curve;
  curve.reserve(static_cast<size_t>(store::count_points(database, run, name)));
  int64_t index = 0;
  store::visit_points(database, run, name, [&](const store::AttemptPoints& piece) {
    if (const auto resumed = piece.resumed_step(); resumed && !start) {
      std::erase_if(curve, [&](const analysis::CurvePoint& point) {
        return point.x >= static_cast<double>(*resumed);
      });
    }
    for (const store::StoredPoint& point : piece.points) {
      curve.push_back({start ? seconds_between(*start, point.time)
                             : static_cast<double>(point.step.value_or(index++)),
                       point.value});
    }
  });
  return curve;
}

Timestamp first_start(const Call& call, const store::RunRow& run) {
  for (const store::AttemptRecord& attempt : call.read(
           [&](store::Database& database) { return store::load_attempts(database, run.key); })) {
    if (attempt.started_at) {
      return *attempt.started_at;
    }
  }
  return run.submitted_at;
}

void add_figures(std::map<std::string, Curve>& curves, const std::string& prefix,
                 const Json& values, double time) {
  for (const auto& [name, value] : values.items()) {
    if (value.is_number()) {
      curves[prefix + name].push_back({time, value.get<double>()});
    }
  }
}

}  // namespace

http::Response get_curves(const Call& call) {
  const store::RunRow run = call.run();
  const analysis::CurveWindow window = window_of(call);
  const bool by_time = call.choice("x", {"step", "time"}) == "time";
  const auto start = by_time ? std::optional(first_start(call, run)) : std::nullopt;
  const auto wanted = call.text("name");
  Json curves = Json::object();
  for (const auto& summary : call.read(
           [&](store::Database& database) { return store::metric_summaries(database, run.key); })) {
    const std::string& name = summary.first;
    if (wanted.value_or(name) == name) {
      curves[name] = curve_view(call.read([&](store::Database& database) {
        return load_curve(database, run.key, name, start);
      }),
                                window);
    }
  }
  return json_response(curves);
}

http::Response get_telemetry(const Call& call) {
  const store::RunRow run = call.run();
  const analysis::CurveWindow window = window_of(call);
  const Timestamp start = first_start(call, run);
  const record::AttemptFolder folder(call.daemon().home.run_folder(run), run.attempts);
  std::map<std::string, Curve> curves;
  uint64_t offset = 0;
  for (const record::Event& event : record::read_events(folder.events(), offset)) {
    const auto* const sample = std::get_if<record::Sampled>(&event.body);
    // A sample that finds the job gone measures nothing.
    if (sample == nullptr || member(sample->values, "processes") == 0) {
      continue;
    }
    const double time = seconds_between(start, event.time);
    add_figures(curves, "", sample->values, time);
    int number = 0;
    for (const Json& card : member(sample->values, "gpus")) {
      add_figures(curves, fmt::format("gpu{}/", number++), card, time);
    }
  }
  Json views = Json::object();
  for (auto& [name, curve] : curves) {
    views[name] = curve_view(std::move(curve), window);
  }
  return json_response(views);
}

}  // namespace jobctl::api
