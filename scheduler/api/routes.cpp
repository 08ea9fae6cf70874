#include "scheduler/api/routes.hpp"

#include <algorithm>
#include <array>

#include "scheduler/daemon/log.hpp"

namespace jobctl::api {
namespace {

struct Route {
  std::string_view method;
  std::string_view path;  // below /api/v1/
  http::Response (*handle)(const Call&);
  std::string_view arguments;
};

http::Response get_routes(const Call& call);

constexpr auto routes = std::to_array<Route>({
    {"POST", "runs", post_runs, "jobs cwd env umask token dry_run yes ask export"},
    {"GET", "runs", get_runs, "group state limit all q provider sort order offset"},
    {"GET", "columns", get_columns, "group"},
    {"GET", "runs/{id}", get_run},
    {"GET", "runs/{id}/fingerprint", get_fingerprint},
    {"GET", "runs/{id}/metrics", get_metrics, "name"},
    {"GET", "runs/{id}/curves", get_curves, "name points from to x"},
    {"GET", "runs/{id}/telemetry", get_telemetry, "points from to"},
    {"GET", "runs/{id}/log", get_log, "attempt rank offset tail limit wait"},
    {"GET", "runs/{id}/artifacts", get_artifacts, "attempt"},
    {"GET", "runs/{id}/file", get_file, "path inline version"},
    {"POST", "runs/{id}/rerun", post_rerun,
     "options command cwd env umask token dry_run yes ask export"},
    {"GET", "upload", get_upload, "token"},
    {"POST", "import", post_import,
     "file worker_files name group params metrics gpu duration workers batch_size packages "
     "fingerprint token"},
    {"GET", "rank", get_rank, "metric goal reduce group by limit format"},
    {"GET", "diff", get_diff, "a b"},
    {"GET", "explain", get_explain, "a b metric"},
    {"POST", "verify", post_verify,
     "a b metric repeats max_runs spend cwd env umask token dry_run yes ask"},
    {"POST", "wait", post_wait, "runs group all timeout"},
    {"POST", "cancel", post_cancel, "runs group all abandon"},
    {"POST", "priority", post_priority, "runs group all priority"},
    {"POST", "pause", post_pause, "runs group all"},
    {"POST", "resume", post_resume, "runs group all"},
    {"POST", "sweeps", post_sweeps,
     "sweep file options command cwd env umask token dry_run yes ask"},
    {"GET", "sweeps", get_sweeps},
    {"GET", "sweeps/{id}", get_sweep, "brief wait"},
    {"POST", "sweeps/{id}/pause", post_sweep_pause},
    {"POST", "sweeps/{id}/resume", post_sweep_resume},
    {"POST", "sweeps/{id}/cancel", post_sweep_cancel},
    {"POST", "sweeps/{id}/retry", post_sweep_retry, "env"},
    {"POST", "remove", post_remove, "runs group all"},
    {"POST", "gc", post_gc, "group state older_than yes"},
    {"POST", "pin", post_pin, "runs group all"},
    {"POST", "unpin", post_unpin, "runs group all"},
    {"GET", "status", get_status},
    {"GET", "providers", get_providers, "quick"},
    {"POST", "providers/check", post_check, "name env"},
    {"GET", "spending", get_spending},
    {"GET", "events", get_events},
    {"POST", "dashboard", post_dashboard, "port new_token"},
    {"POST", "dashboard/close", post_dashboard_close},
    {"GET", "routes", get_routes},
});

http::Response get_routes(const Call& /*call*/) {
  Json views = Json::array();
  for (const Route& route : routes) {
    views.push_back({{"method", route.method},
                     {"path", route.path},
                     {"arguments", split_words(route.arguments)}});
  }
  return json_response(views);
}

http::Response route_request(daemon::Daemon& served, const http::Request& request, int socket) {
  if (request.method == "GET" && request.path == Strings{"metrics"}) {
    return get_prometheus(Call(served, request, "", "", socket));
  }
  Strings path = request.path;
  std::string reference;
  if (path.size() > 3 && (path[2] == "runs" || path[2] == "sweeps")) {
    reference = std::exchange(path[3], "{id}");
  }
  const std::string pattern = join(path, "/");
  constexpr std::string_view base = "api/v1/";
  for (const Route& route : routes) {
    if (route.method == request.method && pattern.starts_with(base) &&
        pattern.substr(base.size()) == route.path) {
      return route.handle(Call(served, request, route.arguments, std::move(reference), socket));
    }
  }
  throw not_found("there is no route {} /{}", request.method, join(request.path, "/"));
}

}  // namespace

http::Response respond(daemon::Daemon& served, const http::Request& request, int socket) {
  try {
    return route_request(served, request, socket);
  } catch (const Error& error) {
    return http::error_response(error);
  } catch (const std::exception& error) {
    daemon::log_error(
        fmt::format("{} /{}: {}", request.method, join(request.path, "/"), error.what()));
    return http::error_response(failure("{}", error.what()));
  }
}

}  // namespace jobctl::api
