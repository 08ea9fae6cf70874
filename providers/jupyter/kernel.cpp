#include "providers/jupyter/kernel.hpp"

#include "common/base/ids.hpp"
#include "common/base/on_exit.hpp"
#include "providers/https/encoding.hpp"
#include "providers/jupyter/session.hpp"
#include "providers/plugin/plugin.hpp"
#include "providers/plugin/words.hpp"

namespace jobctl::jupyter {
namespace {

using https::text_at;
using providers::Outage;

constexpr std::string_view kernel_source =
#include "jobctl_jupyter.inc"
    ;

constexpr int most_tries = 3;
constexpr Seconds pause_between_looks{2};
// An idle kernel that stays silent for so many looks has not got the request.
constexpr int most_idle_looks = 5;

// The value of a user expression comes with the reply, which no limit on output can drop.
Json execute_request(const std::string& id, const std::string& client, const std::string& code) {
  return {{"channel", "shell"},
          {"parent_header", Json::object()},
          {"metadata", Json::object()},
          {"header",
           {{"msg_id", id},
            {"msg_type", "execute_request"},
            {"session", client},
            {"username", "jobctl"},
            {"version", "5.3"},
            {"date", https::format_rfc3339(now())}}},
          {"content",
           {{"code", ""},
            {"silent", true},
            {"store_history", false},
            {"user_expressions", {{"reply", code}}},
            {"allow_stdin", false},
            {"stop_on_error", false}}}};
}

}  // namespace

Kernel::Kernel(Server& server, protocol::Hello hello)
    : server_(server),
      hello_(std::move(hello)),
      idle_watch_([this](const std::stop_token& stop) { leave_when_idle(stop); }) {}

Json Kernel::call(const std::string& verb, Json arguments, Seconds patience) {
  const Settings& settings = server_.settings();
  const notebook::Cell cell(kernel_source,
                            {{"root", settings.dir}, {"token_variable", settings.token_variable}},
                            verb, std::move(arguments));
  std::unique_lock lock(mutex_, std::defer_lock);
  while (!lock.try_lock_for(std::chrono::milliseconds(200))) {
    plugin::report_progress();
  }
  const OnExit note_use(
      [&] { idle_at_ = deadline_after(std::max(12 * settings.poll_interval, Seconds(5))); });
  for (int tries = 1;; ++tries) {
    // REST requests have had their own patience, so their outage ends the call.
    if (!socket_) {
      find_kernel();
    }
    deadline_ = deadline_after(patience);
    times_seen_idle_ = 0;
    try {
      return evaluate(cell);
    } catch (const Outage&) {
      socket_.reset();
      if (tries == most_tries || SteadyClock::now() > deadline_) {
        throw;
      }
    }
  }
}

void Kernel::find_kernel() {
  server_.expect_token();
  if (!claim_) {
    claim_ = claim_session(hello_);
  }
  kernel_route_ = "api/kernels/" + https::percent_encode(open_session(server_));
}

Json Kernel::evaluate(const notebook::Cell& cell) {
  // It is put back only after a whole exchange, so that no fault leaves one in mid-message.
  std::unique_ptr<WebSocket> socket = std::move(socket_);
  if (!socket) {
    client_id_ = random_id(24);
    socket = std::make_unique<WebSocket>(
        server_.request("GET", kernel_route_ + "/channels?session_id=" + client_id_),
        server_.settings().ca_file, [this](Seconds silence) { look_after(silence); });
  }
  const std::string id = random_id(24);
  socket->send(dump_json(execute_request(id, client_id_, cell.expression())));
  Json message;
  while (text_at(message, "/parent_header/msg_id") != id ||
         text_at(message, "/header/msg_type") != "execute_reply") {
    message = try_parse_json(socket->receive()).value_or(Json());
    const std::string state = text_at(message, "/content/execution_state");
    if (state == "restarting" || state == "dead") {
      throw Outage("the kernel has crashed; the server's log may say why");
    }
    look_after(Seconds(0));
  }
  socket_ = std::move(socket);
  const std::string reply = "/content/user_expressions/reply/";
  if (auto result = cell.result_in(text_at(message, reply + "data/text~1plain"))) {
    return std::move(*result);
  }
  const std::string fault = text_at(message, reply + "ename");
  if (fault.empty() || fault == "KeyboardInterrupt") {
    throw Outage("the kernel was interrupted, or is not IPython's");
  }
  throw failure("the kernel cannot run jobctl's code, which needs Python 3.8: {}: {}", fault,
                plugin::one_line(text_at(message, reply + "evalue")));
}

// A kernel that is culled, or a connection that is lost, can leave the socket open and silent.
void Kernel::look_after(Seconds silence) {
  plugin::report_progress();
  if (SteadyClock::now() > deadline_) {
    end_session(server_);
    throw Outage("the kernel gave no answer in time, and is replaced");
  }
  if (silence < pause_between_looks || SteadyClock::now() < next_look_) {
    return;
  }
  next_look_ = deadline_after(pause_between_looks);
  const https::Response reply = server_.send("GET", kernel_route_);
  const std::string state = text_at(reply.json(), "/execution_state");
  if (reply.status == 404 || state == "dead") {
    end_session(server_);
    throw Outage("the kernel has been shut down");
  }
  if (state == "idle" && ++times_seen_idle_ >= most_idle_looks) {
    throw Outage("the connection to the kernel has gone silent");
  }
}

void Kernel::leave_when_idle(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    std::this_thread::sleep_for(Seconds(0.5));
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (lock && SteadyClock::now() > idle_at_) {
      socket_.reset();
      claim_.close();
    }
  }
}

}  // namespace jobctl::jupyter
