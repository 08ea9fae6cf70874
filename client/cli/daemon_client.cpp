#include "client/cli/daemon_client.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>
#include <thread>

#include "client/cli/output.hpp"
#include "common/base/process.hpp"
#include "common/base/version.hpp"
#include "common/fingerprint/network_home.hpp"
#include "common/http/daemon_socket.hpp"
#include "common/record/layout.hpp"
#include "config/settings.hpp"

namespace jobctl::cli {
namespace {

constexpr int tries_when_repeatable = 40;

// A daemon that a job started would be ended with that job, together with all that it runs.
Fd await_daemon_from_job(const fs::path& home) {
  constexpr Seconds patience{60};
  tell("waiting for the daemon, which a job cannot start; any jobctl command in a shell does");
  for (const auto deadline = deadline_after(patience); SteadyClock::now() < deadline;) {
    std::this_thread::sleep_for(Seconds(0.1));
    if (Fd socket = http::connect_to_home(home)) {
      return socket;
    }
  }
  throw failure("the daemon is not running");
}

// Any number of commands may do this at once: the daemons sort out among them which one stays.
Fd connect_or_start(const fs::path& home) {
  if (Fd socket = http::connect_to_home(home)) {
    return socket;
  }
  if (!own_variable(std::string(record::marker_variable).c_str()).empty() &&
      fs::exists(http::daemon_lock_file(home))) {
    return await_daemon_from_job(home);
  }
  if (const std::string warning = fingerprint::network_home_warning(home); !warning.empty()) {
    tell("warning: " + warning);
  }
  const Captured start = run_and_capture(
      {.argv = {daemon_program(), "--detach"}, .env = daemon_environment()}, Seconds(60));
  if (Fd socket = http::connect_to_home(home)) {
    return socket;
  }
  const std::string_view reason = trim(start.errors);
  if (reason.empty() && !start.timed_out) {
    throw http::Unheard("it ended as soon as it had started");
  }
  throw failure("the daemon did not start: {}", start.timed_out ? "it hangs" : reason);
}

// After an upgrade, the earlier daemon runs on. It may lack a route, an argument or a job's key, or
// leave a member out of its answer, so every command says so. The first release sent no version.
void expect_current_daemon(const http::Response& response) {
  const std::string theirs = value_of(response.headers, "jobctl-version");
  if (::strverscmp(theirs.c_str(), std::string(version()).c_str()) >= 0) {
    return;
  }
  constexpr std::string_view advice =
      "the running daemon is older than this jobctl; run `jobctl daemon stop`, which leaves jobs "
      "running, and the next command starts the new one";
  if (response.status == 404 && contains(response.body, "there is no route")) {
    throw failure("{}", advice);
  }
  static std::once_flag told;
  std::call_once(told, [&] { tell(fmt::format("warning: {}", advice)); });
}

Json body_of(const http::Response& response) {
  return parse_json(response.body, "the daemon's answer");
}

}  // namespace

DaemonClient::DaemonClient() : home_(config::home_folder(current_environment())) {}

Json DaemonClient::get(const Strings& path, const StringMap& query) {
  return body_of(get_raw(path, query));
}

Json DaemonClient::post(const Strings& path, const Json& body) {
  return body_of(
      send({.method = "POST", .path = path, .body = dump_json(body)}, tries_when_repeatable));
}

Json DaemonClient::post_once(const Strings& path, const Json& body) {
  return body_of(send({.method = "POST", .path = path, .body = dump_json(body)}, 1));
}

http::Response DaemonClient::get_raw(const Strings& path, const StringMap& query) {
  return send({.path = path, .query = query}, tries_when_repeatable);
}

void DaemonClient::download(const Strings& path, const StringMap& query,
                            const http::BodySink& sink) {
  send({.path = path, .query = query}, 1, sink);
}

http::Response DaemonClient::send(http::Request request, int tries, const http::BodySink& sink) {
  if (std::ranges::count(request.path, "") > 0) {
    throw bad_input("a run's id or name cannot be empty");
  }
  request.path.insert(request.path.begin(), {"api", "v1"});
  for (int failures = 0;;) {
    const auto sent_at = SteadyClock::now();
    try {
      if (!connection_) {
        connection_.emplace(connect_or_start(home_));
      }
      http::Response response = connection_->exchange(request, sink);
      expect_current_daemon(response);
      if (response.status != 200) {
        throw http::error_from(response);
      }
      return response;
    } catch (const http::Disconnected& lost) {
      connection_.reset();
      // Only quick failures in a row count, so that a long wait outlasts any number of restarts.
      failures = SteadyClock::now() - sent_at > Seconds(5) ? 1 : failures + 1;
      const bool was_unheard = dynamic_cast<const http::Unheard*>(&lost) != nullptr;
      if (failures >= (was_unheard ? tries_when_repeatable : tries)) {
        throw failure("the daemon went away ({}); {} may say why", lost.what(),
                      (home_ / "daemon.log").native());
      }
      std::this_thread::sleep_for(Seconds(0.002) * failures);
    }
  }
}

fs::path daemon_program() {
  return own_program_folder() / "jobctld";
}

Environment daemon_environment() {
  constexpr auto needed =
      std::to_array<std::string_view>({"PATH", "HOME", "TZ", "LD_LIBRARY_PATH", "JOBCTL_LOCK_DIR",
                                       "ASAN_OPTIONS", "TSAN_OPTIONS", "UBSAN_OPTIONS"});
  Environment environment = current_environment();
  const fs::path home = config::home_folder(environment);
  const fs::path settings = config::settings_file(environment);
  std::erase_if(environment, [&](const auto& variable) {
    return std::ranges::count(needed, variable.first) == 0;
  });
  environment["JOBCTL_HOME"] = home;
  environment["JOBCTL_CONFIG"] = settings;
  return environment;
}

StringMap forwarded(const Arguments& arguments, std::initializer_list<std::string_view> flags) {
  StringMap query;
  for (const std::string_view flag : flags) {
    if (const auto value = arguments.value(flag)) {
      query[replace_all(flag.substr(2), "-", "_")] = *value;
    }
  }
  return query;
}

}  // namespace jobctl::cli
