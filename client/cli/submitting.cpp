#include "client/cli/submitting.hpp"

#include <unistd.h>

#include <array>
#include <cstdio>
#include <future>

#include "client/cli/output.hpp"
#include "client/cli/status_line.hpp"
#include "client/cli/values.hpp"

namespace jobctl::cli {
namespace {

std::string bar_text(const Json& upload) {
  constexpr uint64_t width = 24;
  const std::string provider = printable(exact_text(upload.at("provider")));
  const auto total = upload.at("total").get<uint64_t>();
  if (total == 0) {
    return fmt::format("finding out what {} needs", provider);
  }
  const uint64_t done = std::min(upload.at("done").get<uint64_t>(), total);
  return fmt::format("uploading to {} [{:<{}}] {} of {}", provider,
                     std::string(width * done / total, '#'), width, size_text(done),
                     size_text(total));
}

Json post_with_bar(DaemonClient& client, const Strings& path, const Json& request) {
  auto answer = std::async(std::launch::async, [&] { return client.post(path, request); });
  DaemonClient watcher;
  StatusLine line;
  while (answer.wait_for(Seconds(0.2)) != std::future_status::ready) {
    const Json upload = watcher.get({"upload"}, {{"token", request.at("token")}});
    line.show(upload.is_null() ? "" : bar_text(upload));
  }
  return answer.get();
}

}  // namespace

bool user_agrees(const std::string& question) {
  write_all(STDERR_FILENO, fmt::format("jobctl: {}. Go ahead? [y/N] ", printable(question)));
  std::array<char, 64> line{};
  const bool has_answered = std::fgets(line.data(), line.size(), stdin) != nullptr;
  const std::string typed = to_lower(trim(line.data()));
  return has_answered && (typed == "y" || typed == "yes");
}

Json post_with_upload(DaemonClient& client, const Strings& path, Json request) {
  if (!StatusLine::is_possible()) {
    return client.post(path, request);
  }
  request["ask"] = ::isatty(STDIN_FILENO) != 0;
  Json answer = post_with_bar(client, path, request);
  if (!answer.contains("question")) {
    return answer;
  }
  if (!user_agrees(answer.at("question"))) {
    throw failure("nothing is uploaded or queued");
  }
  request["yes"] = true;
  return post_with_bar(client, path, request);
}

void tell_of_worst_case(const Json& answer) {
  for (const Json& bill : member(answer, "worst_case")) {
    const std::string provider = exact_text(bill.at("provider"));
    if (bill.at("time_limit").is_null()) {
      tell(fmt::format("nothing limits the cost on {}; --timeout does", provider));
      continue;
    }
    const std::string machine = exact_text(bill.at("machine"));
    const std::string time =
        fmt::format("{} of {}{}", count_of(bill.at("attempts").get<size_t>(), "attempt"),
                    duration_text(bill.at("time_limit")), machine.empty() ? "" : " on " + machine);
    const std::string cost =
        bill.at("cost").is_null()
            ? ", at an unknown cost; set price_per_hour in the settings"
            : fmt::format(" at {} an hour, which is {}", brief_text(bill.at("price_per_hour")),
                          cost_text(bill.at("cost")));
    tell(fmt::format("worst case on {}: {}{}{}", provider, time, cost,
                     bill.at("spot") == true ? "; each preemption can add an attempt" : ""));
  }
}

}  // namespace jobctl::cli
