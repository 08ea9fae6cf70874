#include "common/http/connection.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <future>

#include "tests/support/catch.hpp"
#include "tests/support/scratch.hpp"

namespace jobctl::http {
namespace {

std::pair<Fd, Fd> connected_sockets() {
  std::array<int, 2> ends{};
  REQUIRE(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0);
  return {Fd(ends[0]), Fd(ends[1])};
}

}  // namespace

TEST_CASE("a request arrives as it was sent, and a part of a file comes back") {
  const test::Scratch scratch;
  const std::string large(3'000'000, 'x');
  const fs::path file = scratch.write("file", "skipped" + large + "cut");
  auto [near, far] = connected_sockets();
  auto served = std::async([&, server = Connection(std::move(far))]() mutable {
    Request request = server.read_request();
    server.write_response({.headers = {{"jobctl-size", "3"}},
                           .file = FilePart{open_file(file, O_RDONLY), 7, large.size()}});
    return request;
  });
  const Request sent{"POST", {"runs", "a/b c?%\xE9"}, {{"name", "x&y=z+1 2"}}, large};
  const Response response = Connection(std::move(near)).exchange(sent);
  const Request received = served.get();
  CHECK(received.path == sent.path);
  CHECK(received.query == sent.query);
  CHECK((received.body == large && response.body == large));
  CHECK(response.headers.at("jobctl-size") == "3");
}

TEST_CASE("nonsense and oversized requests are bad input, and end the conversation") {
  auto [near, far] = connected_sockets();
  Connection server(std::move(far));
  SECTION("nonsense") {
    write_all(near.get(), "\x01 hello\r\n\r\n");
    CHECK_THROWS_WITH(server.read_request(), mentions("not valid HTTP"));
  }
  SECTION("oversized") {
    write_all(near.get(), "POST / HTTP/1.1\r\nContent-Length: 999999999999\r\n\r\n");
    CHECK_THROWS_WITH(server.read_request(), mentions("larger than 128.0 MiB"));
  }
  CHECK_FALSE(server.keeps_alive());
}

TEST_CASE("an answer that is cut off is not taken for a whole one") {
  auto [near, far] = connected_sockets();
  write_all(far.get(), "HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\nshort");
  ::shutdown(far.get(), SHUT_WR);
  CHECK_THROWS_AS(Connection(std::move(near)).exchange({.path = {"x"}}), Disconnected);
}

TEST_CASE("a request is unheard only if the server went without reading it") {
  auto [near, far] = connected_sockets();
  const bool reads = GENERATE(false, true);
  auto served = std::async([reads, socket = std::move(far)]() mutable {
    pollfd input{socket.get(), POLLIN, 0};
    ::poll(&input, 1, -1);
    Connection server(std::move(socket));
    if (reads) {
      server.read_request();
    }
  });
  std::optional<bool> was_unheard;
  try {
    Connection(std::move(near)).exchange({.method = "POST", .path = {"x"}, .body = "{}"});
  } catch (const Unheard&) {
    was_unheard = true;
  } catch (const Disconnected&) {
    was_unheard = false;
  }
  served.get();
  CHECK(was_unheard == !reads);
}

TEST_CASE("an error keeps its kind across the wire") {
  const Error error = error_from(error_response(conflict("it is {}", "pinned")));
  CHECK(error.kind() == ErrorKind::conflict);
  CHECK(std::string(error.what()) == "it is pinned");
}

}  // namespace jobctl::http
