#include "common/http/message.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include "common/base/json.hpp"

namespace jobctl::http {
namespace {

constexpr std::array<std::pair<ErrorKind, int>, 4> error_statuses{{{ErrorKind::bad_input, 400},
                                                                   {ErrorKind::not_found, 404},
                                                                   {ErrorKind::conflict, 409},
                                                                   {ErrorKind::failed, 500}}};

std::string percent_decode(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      decoded += text[i];
      continue;
    }
    const std::string_view digits = text.substr(i + 1, 2);
    unsigned char byte = 0;
    if (digits.size() != 2 ||
        std::from_chars(digits.begin(), digits.end(), byte, 16).ptr != digits.end()) {
      throw bad_input("the address has a '%' without two hexadecimal digits");
    }
    decoded += static_cast<char>(byte);
    i += 2;
  }
  return decoded;
}

}  // namespace

std::string percent_encode(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = std::isalnum(byte) != 0 || contains("-_.~", {&c, 1});
    encoded += plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

std::string target_of(const Request& request) {
  std::string target = request.path.empty() ? "/" : "";
  for (const std::string& segment : request.path) {
    target += "/" + percent_encode(segment);
  }
  char separator = '?';
  for (const auto& [name, value] : request.query) {
    target += fmt::format("{}{}={}", std::exchange(separator, '&'), percent_encode(name),
                          percent_encode(value));
  }
  return target;
}

void read_target(std::string_view target, Request& request) {
  const std::string_view path = target.substr(0, target.find('?'));
  for (const std::string_view segment : split(path, '/')) {
    if (!segment.empty()) {
      request.path.push_back(percent_decode(segment));
    }
  }
  const std::string query =
      replace_all(target.substr(std::min(path.size() + 1, target.size())), "+", " ");
  for (const std::string_view pair : split(query, '&')) {
    const std::string_view name = pair.substr(0, pair.find('='));
    if (!name.empty()) {
      request.query[percent_decode(name)] =
          percent_decode(pair.substr(std::min(name.size() + 1, pair.size())));
    }
  }
}

Response error_response(int status, std::string_view message) {
  return {.status = status,
          .headers = {{"content-type", "application/json"}},
          .body = dump_json({{"error", message}})};
}

Response error_response(const Error& error) {
  return error_response(
      std::ranges::find(error_statuses, error.kind(), &std::pair<ErrorKind, int>::first)->second,
      error.what());
}

Error error_from(const Response& response) {
  const auto* const known =
      std::ranges::find(error_statuses, response.status, &std::pair<ErrorKind, int>::second);
  const Json body = try_parse_json(response.body).value_or(Json());
  const std::string fallback = fmt::format("the daemon answered with status {}", response.status);
  return {known == error_statuses.end() ? ErrorKind::failed : known->first,
          body.contains("error") && body["error"].is_string() ? body["error"].get<std::string>()
                                                              : fallback};
}

}  // namespace jobctl::http
