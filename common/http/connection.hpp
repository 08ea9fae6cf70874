#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "common/base/time.hpp"
#include "common/http/message.hpp"

namespace jobctl::http {

// The other side went away, so a request may or may not have been carried out.
class Disconnected : public Error {
 public:
  explicit Disconnected(const std::string& message) : Error(ErrorKind::failed, message) {}
};

// It went away before it had read the request, so that was not carried out.
class Unheard : public Disconnected {
 public:
  using Disconnected::Disconnected;
};

// HTTP/1.1 over a connected socket, for either side. Calls block.
class Connection {
 public:
  explicit Connection(Fd socket);
  Connection(Connection&& other) noexcept;
  Connection& operator=(Connection&& other) noexcept;
  ~Connection();

  // Throws bad_input for a malformed or oversized request. The caller ignores SIGPIPE.
  Request read_request();
  // The same in two steps, each of which throws Disconnected once its time is up. An answer to a
  // request whose body was not read is the connection's last.
  Request read_head(std::optional<Seconds> patience);
  std::string read_body(std::optional<Seconds> patience);
  void write_response(const Response& response);
  // False once the client has said that its last request was the last.
  bool keeps_alive() const;

  // With a sink, the body of a successful response goes there as it arrives.
  Response exchange(const Request& request, const BodySink& sink = {});

 private:
  struct Wire;
  std::unique_ptr<Wire> wire_;
};

}  // namespace jobctl::http
