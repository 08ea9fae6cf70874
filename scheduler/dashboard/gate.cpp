#include "scheduler/dashboard/gate.hpp"

#include <unistd.h>

#include <algorithm>

#include <openssl/crypto.h>

#include "common/base/sha256.hpp"
#include "scheduler/dashboard/loopback.hpp"
#include "scheduler/dashboard/pages.hpp"

namespace jobctl::dashboard {
namespace {

constexpr std::string_view cookie_prefix = "jobctl_";

bool is_same_secret(std::string_view given, std::string_view secret) {
  return !secret.empty() && given.size() == secret.size() &&
         CRYPTO_memcmp(given.data(), secret.data(), secret.size()) == 0;
}

// Not the token itself, since browsers send a cookie to every port of its host.
std::string cookie_value(const std::string& token) {
  return token.empty() ? "" : Sha256().add_field("cookie").add_field(token).hex();
}

// The port that the client sees, which a tunnel may have changed. Empty for a foreign name: a site
// can point its own at 127.0.0.1.
std::optional<int64_t> port_of_loopback_host(const std::string& host) {
  for (const std::string_view name : {"127.0.0.1", "localhost", "[::1]"}) {
    if (host == name) {
      return 80;
    }
    if (host.starts_with(name) && host[name.size()] == ':') {
      return parse_integer(host.substr(name.size() + 1));
    }
  }
  return std::nullopt;
}

// By its value alone: a page on another port can set a cookie of our name.
bool has_cookie(const http::Request& request, const std::string& token) {
  const std::string cookies = value_of(request.headers, "cookie");
  const std::string wanted = cookie_value(token);
  return std::ranges::any_of(split(cookies, ';'), [&](std::string_view cookie) {
    cookie = trim(cookie);
    return cookie.starts_with(cookie_prefix) &&
           is_same_secret(cookie.substr(cookie.find('=') + 1), wanted);
  });
}

bool has_bearer(const http::Request& request, const std::string& token) {
  const std::string header = value_of(request.headers, "authorization");
  const auto words = split_words(header);
  return words.size() == 2 && to_lower(words[0]) == "bearer" && is_same_secret(words[1], token);
}

http::Response unauthorised() {
  http::Response response = http::error_response(
      401, "the token is missing or wrong; `jobctl dashboard` prints an address that has it");
  response.headers["www-authenticate"] = "Bearer";
  return response;
}

std::optional<http::Response> guard_api(const http::Request& request, const std::string& token,
                                        int socket) {
  // To SameSite, another port is the same site. This header also covers images and scripts.
  const std::string site = value_of(request.headers, "sec-fetch-site");
  if (!site.empty() && site != "same-origin" && site != "none") {
    return http::error_response(403, "only the dashboard's own page may use the API");
  }
  if (has_bearer(request, token)) {
    return std::nullopt;
  }
  if (!has_cookie(request, token)) {
    return unauthorised();
  }
  if (request.method != "GET" && !request.headers.contains("origin")) {
    return http::error_response(
        403, "with the cookie, a change needs an Origin; scripts send `Authorization: Bearer`");
  }
  // Root relays for some tunnels, and could read the token anyway.
  if (const auto user = user_at_other_end(socket); user && *user != ::geteuid() && *user != 0) {
    return http::error_response(403,
                                "the cookie works only for the daemon's own user; run the browser "
                                "or the tunnel as that user");
  }
  return std::nullopt;
}

http::Response page_response(std::string_view name, int status = 200) {
  const Page page = page_named(name);
  return {.status = status,
          .headers = {{"content-type", std::string(page.type)}},
          .body = std::string(page.content)};
}

http::Response sign_in(http::Request request, const std::string& token, int64_t port) {
  if (!is_same_secret(request.query.at("token"), token)) {
    return page_response("index.html", 401);  // an old bookmark; the page tells how to get in
  }
  request.query.erase("token");
  // Named by the port, so that the dashboards of several machines can be open at once.
  return {.status = 303,
          .headers = {{"location", http::target_of(request)},
                      {"set-cookie",
                       fmt::format("{}{}={}; Path=/; Max-Age=2592000; HttpOnly; SameSite=Strict",
                                   cookie_prefix, port, cookie_value(token))}}};
}

}  // namespace

std::optional<http::Response> answer_at_gate(const http::Request& request, const std::string& token,
                                             int socket) {
  const std::string host = to_lower(value_of(request.headers, "host"));
  const auto port = port_of_loopback_host(host);
  if (!port) {
    return http::error_response(403, "the address must name 127.0.0.1 or localhost");
  }
  if (request.headers.contains("origin") && request.headers.at("origin") != "http://" + host) {
    return http::error_response(403, "requests from other pages are refused");
  }
  const std::string path = join(request.path, "/");
  if (path == "metrics" || path == "api" || path.starts_with("api/")) {
    return guard_api(request, token, socket);
  }
  if (request.method != "GET" && request.method != "HEAD") {
    return http::error_response(404, "the API is below /api/v1/");
  }
  if (request.query.contains("token")) {
    return sign_in(request, token, *port);
  }
  return page_response(path);
}

void add_protective_headers(http::Response& response) {
  response.headers.insert(
      {{"content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"},
       {"x-content-type-options", "nosniff"},
       {"x-frame-options", "DENY"},
       {"referrer-policy", "same-origin"},
       {"cross-origin-opener-policy", "same-origin"},
       {"cross-origin-resource-policy", "same-origin"},
       {"cache-control", "no-store"}});
}

}  // namespace jobctl::dashboard
