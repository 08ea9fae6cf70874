#include "providers/jupyter/web_socket.hpp"

#include <poll.h>

#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/beast/core/buffers_prefix.hpp>
#include <boost/beast/core/buffers_to_string.hpp>
#include <boost/beast/websocket/stream.hpp>

#include "providers/https/transfer.hpp"
#include "providers/provider.hpp"

namespace jobctl::jupyter {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;

// What Beast asks of a synchronous stream. Faults are thrown through it.
class CurlStream {
 public:
  using executor_type = asio::io_context::executor_type;

  CurlStream(const https::Request& request, const fs::path& ca_file,
             std::function<void(Seconds)> while_waiting)
      : transfer_(ca_file, Seconds(45)), while_waiting_(std::move(while_waiting)) {
    transfer_.connect(request);
  }

  executor_type get_executor() { return context_.get_executor(); }

  template <typename Buffers, typename... ErrorCode>
  size_t read_some(const Buffers& buffers, ErrorCode&... code) {
    (code.clear(), ...);
    const auto first = first_of(buffers);
    return move_bytes(POLLIN, first.size(),
                      [&] { return transfer_.receive_some(first.data(), first.size()); });
  }

  template <typename Buffers, typename... ErrorCode>
  size_t write_some(const Buffers& buffers, ErrorCode&... code) {
    (code.clear(), ...);
    // Beast hands a head over word by word, and each write is a TLS record and a packet.
    const std::string joined = beast::buffers_to_string(beast::buffers_prefix(1U << 14U, buffers));
    return move_bytes(POLLOUT, joined.size(),
                      [&] { return transfer_.send_some(joined.data(), joined.size()); });
  }

  friend void teardown(beast::role_type /*role*/, CurlStream& /*stream*/, beast::error_code& code) {
    code.clear();
  }
  friend void beast_close_socket(CurlStream& /*stream*/) {}

 private:
  template <typename Buffers>
  static asio::mutable_buffer first_of(const Buffers& buffers) {
    for (const asio::mutable_buffer buffer : beast::buffers_range_ref(buffers)) {
      if (buffer.size() > 0) {
        return buffer;
      }
    }
    return {};
  }

  size_t move_bytes(short event, size_t room, const std::function<size_t()>& try_once) {
    const auto since = SteadyClock::now();
    size_t count = 0;
    while (room > 0 && (count = try_once()) == 0) {
      pollfd ready{transfer_.socket(), event, 0};
      ::poll(&ready, 1, 200);
      while_waiting_(SteadyClock::now() - since);
    }
    return count;
  }

  asio::io_context context_;
  https::Transfer transfer_;
  std::function<void(Seconds)> while_waiting_;
};

void expect_no_fault(const beast::error_code& code) {
  if (code) {
    throw providers::Outage("the connection to the kernel broke: " + code.message());
  }
}

}  // namespace

struct WebSocket::State {
  template <typename... Arguments>
  explicit State(Arguments&&... arguments) : stream(std::forward<Arguments>(arguments)...) {}

  beast::websocket::stream<CurlStream, false> stream;
};

WebSocket::WebSocket(const https::Request& upgrade, const fs::path& ca_file,
                     std::function<void(Seconds)> while_waiting)
    : state_(std::make_unique<State>(upgrade, ca_file, std::move(while_waiting))) {
  auto& stream = state_->stream;
  stream.set_option(beast::websocket::stream_base::decorator(
      [headers = upgrade.headers](beast::websocket::request_type& request) {
        for (const auto& [name, value] : headers) {
          request.set(name, value);
        }
      }));
  stream.read_message_max(size_t{256} << 20U);
  stream.auto_fragment(false);
  stream.text(true);
  const size_t host = upgrade.url.find("://") + 3;
  const size_t path = upgrade.url.find('/', host);
  beast::websocket::response_type response;
  beast::error_code code;
  stream.handshake(response, upgrade.url.substr(host, path - host), upgrade.url.substr(path), code);
  if (code == beast::websocket::error::upgrade_declined) {
    throw providers::Outage(
        fmt::format("the server answered {} when asked for a websocket to the kernel; a proxy in "
                    "front of it must pass websockets on",
                    response.result_int()));
  }
  expect_no_fault(code);
}

WebSocket::~WebSocket() = default;

void WebSocket::send(const std::string& text) {
  beast::error_code code;
  state_->stream.write(asio::buffer(text), code);
  expect_no_fault(code);
}

std::string WebSocket::receive() {
  std::string text;
  do {
    text.clear();
    auto buffer = asio::dynamic_buffer(text);
    beast::error_code code;
    state_->stream.read(buffer, code);
    expect_no_fault(code);
  } while (!state_->stream.got_text());
  return text;
}

}  // namespace jobctl::jupyter
