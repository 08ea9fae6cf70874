#include "scheduler/api/server.hpp"

#include <malloc.h>
#include <sys/socket.h>

#include <atomic>
#include <thread>

#include "common/base/version.hpp"
#include "common/http/connection.hpp"
#include "scheduler/api/routes.hpp"
#include "scheduler/daemon/descriptors.hpp"
#include "scheduler/daemon/log.hpp"

namespace jobctl::api {
namespace {

http::Response answer_next(daemon::Daemon& served, http::Connection& connection, int socket) {
  try {
    return respond(served, connection.read_request(), socket);
  } catch (const http::Disconnected&) {
    throw;
  } catch (const Error& error) {
    return http::error_response(error);
  }
}

void serve_connection(daemon::Daemon& served, Fd socket) {
  try {
    const int number = socket.get();
    http::Connection connection(std::move(socket));
    do {
      http::Response response = answer_next(served, connection, number);
      response.headers["jobctl-version"] = version();
      connection.write_response(response);
    } while (connection.keeps_alive());
  } catch (const http::Disconnected&) {
    return;  // how every conversation ends
  } catch (const std::exception& error) {
    daemon::log_error(error.what());
  }
}

void accept_clients(daemon::Daemon& served, const Fd& listener) {
  const int most = std::max(1, daemon::most_connections() - daemon::most_port_connections());
  std::atomic<int> open = 0;
  daemon::ChangeSignal closed;
  while (closed.wait_for(Seconds::max(), [&] { return open < most; })) {
    const int socket = ::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC);
    if (socket < 0) {
      const int code = errno;
      if (code != EINTR) {
        daemon::log_error(os_error("accept", "a client", code).what());
        std::this_thread::sleep_for(Seconds(0.2));  // the client stays in the backlog
      }
      continue;
    }
    ++open;
    served.workers.run([&served, &open, &closed, socket] {
      const auto began = SteadyClock::now();
      serve_connection(served, Fd(socket));
      if (SteadyClock::now() - began > Seconds(0.1)) {
        ::malloc_trim(0);  // a large request must not leave the daemon large
      }
      --open;
      closed.notify();
    });
  }
}

}  // namespace

void start_serving(daemon::Daemon& served, Fd listener) {
  std::thread([&served, socket = std::move(listener)] { accept_clients(served, socket); }).detach();
}

}  // namespace jobctl::api
