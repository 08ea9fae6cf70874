#pragma once

#include "scheduler/api/call.hpp"

// docs/api.md describes each. They run on worker threads and may block.
namespace jobctl::api {

// Any request's answer; an error becomes one too.
http::Response respond(daemon::Daemon& served, const http::Request& request, int socket);

// submit_routes.cpp
http::Response post_runs(const Call& call);
http::Response post_rerun(const Call& call);
http::Response get_upload(const Call& call);
http::Response post_import(const Call& call);

// run_routes.cpp
http::Response get_runs(const Call& call);
http::Response get_run(const Call& call);
http::Response get_fingerprint(const Call& call);
http::Response get_metrics(const Call& call);
http::Response get_rank(const Call& call);
http::Response get_diff(const Call& call);

// explain_routes.cpp
http::Response get_explain(const Call& call);
http::Response post_verify(const Call& call);

// file_routes.cpp
http::Response get_log(const Call& call);
http::Response get_artifacts(const Call& call);
http::Response get_file(const Call& call);

// queue_routes.cpp
http::Response post_wait(const Call& call);
http::Response post_cancel(const Call& call);
http::Response post_priority(const Call& call);
http::Response post_pause(const Call& call);
http::Response post_resume(const Call& call);

// sweep_routes.cpp
http::Response post_sweeps(const Call& call);
http::Response get_sweeps(const Call& call);
http::Response get_sweep(const Call& call);
http::Response post_sweep_pause(const Call& call);
http::Response post_sweep_resume(const Call& call);
http::Response post_sweep_cancel(const Call& call);
http::Response post_sweep_retry(const Call& call);

// disk_routes.cpp
http::Response post_remove(const Call& call);
http::Response post_gc(const Call& call);
http::Response post_pin(const Call& call);
http::Response post_unpin(const Call& call);

// curve_routes.cpp
http::Response get_curves(const Call& call);
http::Response get_telemetry(const Call& call);

// dashboard_routes.cpp
http::Response post_dashboard(const Call& call);
http::Response post_dashboard_close(const Call& call);
http::Response get_events(const Call& call);
http::Response get_columns(const Call& call);
http::Response get_spending(const Call& call);

// prometheus.cpp
http::Response get_prometheus(const Call& call);

// daemon_routes.cpp
// Which providers are asked anew; the others are shown as they last described themselves.
enum class Freshness { nowhere, here, everywhere };
Json provider_views(daemon::Daemon& served, Freshness freshness);
http::Response get_status(const Call& call);
http::Response get_providers(const Call& call);
http::Response post_check(const Call& call);

}  // namespace jobctl::api
