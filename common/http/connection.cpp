#include "common/http/connection.hpp"

#include <poll.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <utility>

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include "common/base/units.hpp"

namespace jobctl::http {
namespace {

namespace beast = boost::beast::http;
using ErrorCode = boost::system::error_code;

constexpr uint64_t largest_request = 128ULL << 20U;
constexpr uint32_t largest_header = 64U << 10U;

// Beast's SyncStream over a plain descriptor. Asio's sockets would need an io_context, which costs
// the command line three descriptors at each start.
struct SocketStream {
  Fd socket;
  std::optional<SteadyClock::time_point> deadline;  // of reading
  // Beast's own limit on a head forgets the fields that it has parsed, so pieces get round it.
  size_t head_bytes_left = SIZE_MAX;

  void allow(std::optional<Seconds> patience) {
    deadline = patience ? std::optional(deadline_after(*patience)) : std::nullopt;
  }

  bool has_input_in_time() const {
    pollfd input{socket.get(), POLLIN, 0};
    return !deadline || (SteadyClock::now() < *deadline &&
                         TEMP_FAILURE_RETRY(::poll(&input, 1, milliseconds_until(*deadline))) > 0);
  }

  template <typename Buffers>
  size_t read_some(const Buffers& buffers, ErrorCode& error) {
    if (!has_input_in_time()) {
      error = boost::asio::error::timed_out;
      return 0;
    }
    if (head_bytes_left == 0) {
      error = beast::error::header_limit;
      return 0;
    }
    const boost::asio::mutable_buffer first = *boost::asio::buffer_sequence_begin(buffers);
    const ssize_t count = TEMP_FAILURE_RETRY(
        ::recv(socket.get(), first.data(), std::min(first.size(), head_bytes_left), 0));
    error = count == 0 ? boost::asio::error::eof : error_of(count);
    const size_t received = error ? 0 : static_cast<size_t>(count);
    head_bytes_left -= received;
    return received;
  }

  template <typename Buffers>
  size_t write_some(const Buffers& buffers, ErrorCode& error) {
    std::vector<iovec> pieces;
    for (const boost::asio::const_buffer piece : boost::beast::buffers_range_ref(buffers)) {
      pieces.push_back({const_cast<void*>(piece.data()), piece.size()});
    }
    const msghdr message{.msg_iov = pieces.data(), .msg_iovlen = pieces.size()};
    const ssize_t count = TEMP_FAILURE_RETRY(::sendmsg(socket.get(), &message, MSG_NOSIGNAL));
    error = error_of(count);
    return error ? 0 : static_cast<size_t>(count);
  }

  // The concept asks for the throwing forms too; Beast's calls with an error code never use them.
  template <typename Buffers>
  size_t read_some(const Buffers& buffers);
  template <typename Buffers>
  size_t write_some(const Buffers& buffers);

  static ErrorCode error_of(ssize_t count) {
    return count < 0 ? ErrorCode(errno, boost::system::system_category()) : ErrorCode();
  }
};

void expect_connected(const ErrorCode& error) {
  if (error) {
    throw Disconnected(error.message());
  }
}

void expect_request(const ErrorCode& error, bool has_begun) {
  if (error == beast::error::body_limit) {
    throw bad_input("the request is larger than {}; send it in parts",
                    format_size(largest_request));
  }
  if (error && has_begun && error != boost::asio::error::timed_out) {
    throw bad_input("the request is not valid HTTP: {}", error.message());
  }
  expect_connected(error);
}

std::string text_of(boost::beast::string_view view) {
  return {view.data(), view.size()};
}

void send_file(const Fd& socket, const FilePart& part) {
  auto offset = static_cast<off_t>(part.offset);
  for (uint64_t left = part.length; left > 0;) {
    const ssize_t sent =
        TEMP_FAILURE_RETRY(::sendfile(socket.get(), part.file.get(), &offset, left));
    if (sent <= 0) {
      throw Disconnected("the file could not be sent in full");
    }
    left -= static_cast<uint64_t>(sent);
  }
}

}  // namespace

struct Connection::Wire {
  SocketStream stream;
  boost::beast::flat_buffer buffer;
  std::optional<beast::request_parser<beast::string_body>> parser;
  bool keep_alive = false;
  bool wants_no_body = false;
};

Connection::Connection(Fd socket) : wire_(std::make_unique<Wire>()) {
  wire_->stream.socket = std::move(socket);
  wire_->buffer.reserve(
      largest_header);  // Beast reads no more at once than the buffer has room for
}

Connection::Connection(Connection&& other) noexcept = default;
Connection& Connection::operator=(Connection&& other) noexcept = default;
Connection::~Connection() = default;

Request Connection::read_head(std::optional<Seconds> patience) {
  auto& parser = wire_->parser.emplace();
  parser.body_limit(largest_request);
  parser.header_limit(largest_header);
  wire_->keep_alive = wire_->wants_no_body = false;
  wire_->stream.allow(patience);
  ErrorCode error;
  wire_->stream.head_bytes_left = largest_header;
  beast::read_header(wire_->stream, wire_->buffer, parser, error);
  wire_->stream.head_bytes_left = SIZE_MAX;
  expect_request(error, parser.got_some());
  Request request{.method = text_of(parser.get().method_string())};
  for (const auto& field : parser.get()) {
    const auto [entry, is_new] =
        request.headers.try_emplace(to_lower(text_of(field.name_string())));
    entry->second += (is_new ? "" : "; ") + text_of(field.value());
  }
  read_target(text_of(parser.get().target()), request);
  wire_->wants_no_body = request.method == "HEAD";
  wire_->keep_alive = parser.is_done() && parser.get().keep_alive();
  return request;
}

std::string Connection::read_body(std::optional<Seconds> patience) {
  auto& parser = *wire_->parser;
  wire_->stream.allow(patience);
  ErrorCode error;
  if (!parser.is_done()) {
    beast::read(wire_->stream, wire_->buffer, parser, error);
  }
  expect_request(error, true);
  wire_->keep_alive = parser.get().keep_alive();
  return std::move(parser.get().body());
}

Request Connection::read_request() {
  Request request = read_head(std::nullopt);
  request.body = read_body(std::nullopt);
  return request;
}

void Connection::write_response(const Response& response) {
  wire_->keep_alive = wire_->keep_alive && !response.stream;
  beast::response<beast::string_body> message;
  message.result(static_cast<unsigned>(response.status));
  message.keep_alive(wire_->keep_alive);
  for (const auto& [name, value] : response.headers) {
    message.set(name, value);
  }
  if (!wire_->wants_no_body) {
    message.body() = response.body;
  }
  if (!response.stream) {
    message.content_length(response.file ? response.file->length : response.body.size());
  }
  ErrorCode error;
  beast::write(wire_->stream, message, error);
  expect_connected(error);
  if (wire_->wants_no_body) {
    return;
  }
  if (response.file) {
    send_file(wire_->stream.socket, *response.file);
  } else if (response.stream) {
    response.stream([&](std::string_view piece) {
      while (!piece.empty()) {
        piece.remove_prefix(
            wire_->stream.write_some(boost::asio::const_buffer(piece.data(), piece.size()), error));
        expect_connected(error);
      }
    });
  }
}

bool Connection::keeps_alive() const {
  return wire_->keep_alive;
}

Response Connection::exchange(const Request& request, const BodySink& sink) {
  beast::request<beast::string_body> message;
  message.method_string(request.method);
  message.target(target_of(request));
  message.set(beast::field::host, "localhost");
  message.body() = request.body;
  message.prepare_payload();
  ErrorCode error;
  // A failed write is not the end: the server may have refused early, and said why.
  beast::write(wire_->stream, message, error);
  const bool was_sent = !error;

  beast::response_parser<beast::buffer_body> parser;
  parser.body_limit(std::numeric_limits<uint64_t>::max());
  beast::read_header(wire_->stream, wire_->buffer, parser, error);
  // A Unix socket is reset only if it is closed with unread bytes.
  if (error && !parser.got_some() && (!was_sent || error == boost::asio::error::connection_reset)) {
    throw Unheard(error.message());
  }
  expect_connected(error);
  Response response{.status = static_cast<int>(parser.get().result_int())};
  for (const auto& field : parser.get()) {
    response.headers[to_lower(text_of(field.name_string()))] = text_of(field.value());
  }
  std::array<char, 64 * 1024> block;
  while (!parser.is_done()) {
    parser.get().body().data = block.data();
    parser.get().body().size = block.size();
    beast::read(wire_->stream, wire_->buffer, parser, error);
    expect_connected(error == beast::error::need_buffer ? ErrorCode() : error);
    const std::string_view piece(block.data(), block.size() - parser.get().body().size);
    if (sink && response.status == 200) {
      sink(piece);
    } else {
      response.body += piece;
    }
  }
  return response;
}

}  // namespace jobctl::http
