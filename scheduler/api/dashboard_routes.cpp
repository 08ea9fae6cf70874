#include "scheduler/api/routes.hpp"
#include "scheduler/dashboard/dashboard.hpp"
#include "scheduler/store/run_search.hpp"
#include "scheduler/store/series.hpp"
#include "scheduler/store/spending.hpp"

namespace jobctl::api {
namespace {

// Looking at four counters a few times a second costs less than waking for each line of each log.
void send_events(daemon::Daemon& served, int socket, const http::BodySink& send) {
  constexpr Seconds pause{0.25};
  constexpr Seconds ping_pause{5};
  std::optional<uint64_t> told;
  uint64_t told_ends = served.run_finished.revision();
  auto next_ping = deadline_after(ping_pause);
  do {
    served.registry.refresh_cards();
    const uint64_t ends = served.run_finished.revision();
    const uint64_t revision = ends + served.store.revision() + served.run_progressed.revision() +
                              served.registry.revision();
    if (std::exchange(told, revision) != revision) {
      send(fmt::format("event: change\ndata: {{\"finished\":{}}}\n\n",
                       std::exchange(told_ends, ends) != ends));
    }
    if (SteadyClock::now() >= next_ping) {
      send("event: ping\ndata: {}\n\n");
      next_ping = deadline_after(ping_pause);
    }
  } while (!leaves_within(socket, pause));
}

}  // namespace

http::Response post_dashboard(const Call& call) {
  const dashboard::Address address =
      call.daemon().dashboard->open(call.integer("port", 0, UINT16_MAX), call.flag("new_token"));
  return json_response(
      {{"url", fmt::format("http://127.0.0.1:{}/?token={}", address.port, address.token)},
       {"port", address.port},
       {"token", address.token}});
}

http::Response post_dashboard_close(const Call& call) {
  return json_response({{"was_open", call.daemon().dashboard->close()}});
}

http::Response get_events(const Call& call) {
  return {.headers = {{"content-type", "text/event-stream"}},
          .stream = [served = &call.daemon(), socket = call.socket()](const http::BodySink& send) {
            send_events(*served, socket, send);
          }};
}

http::Response get_columns(const Call& call) {
  const auto group = call.text("group");
  return json_response(call.read([&](store::Database& database) {
    return Json{{"params", store::param_names(database, call.daemon().store.run_values(), group)},
                {"metrics", store::metric_names(database, group)},
                {"groups", store::group_names(database)}};
  }));
}

http::Response get_spending(const Call& call) {
  const store::Spending spending = call.read([](store::Database& database) {
    return store::sum_up_spending(database, now() - std::chrono::hours(24));
  });
  return json_response({{"total", spending.total},
                        {"last_24h", spending.recent},
                        {"unknown_runs", spending.unknown_runs},
                        {"by_provider", spending.by_provider}});
}

}  // namespace jobctl::api
