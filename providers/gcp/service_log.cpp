#include "providers/gcp/service_log.hpp"

#include <algorithm>
#include <memory>

#include "common/base/on_exit.hpp"
#include "providers/https/encoding.hpp"
#include "providers/plugin/plugin.hpp"
#include "providers/plugin/session.hpp"

namespace jobctl::gcp {
namespace {

constexpr size_t most_entries = 200;

// Without a bound in time, a search goes through all that the project keeps.
std::string job_logs_since(Timestamp time) {
  return fmt::format(R"(resource.type="ml_job" AND timestamp>="{}")", https::format_rfc3339(time));
}

std::string line_of(const Json& entry) {
  std::string text = https::text_at(entry, "/textPayload");
  if (text.empty()) {
    text = https::text_at(entry, "/jsonPayload/message");
  }
  text.erase(text.find_last_not_of("\r\n") + 1);
  const std::string task = https::text_at(entry, "/resource/labels/task_name");
  return text.empty() || task.empty() ? text : task + ": " + text;
}

}  // namespace

Strings ServiceLog::newest_lines(const std::string& filter, int most_pages) {
  const Settings& settings = api_.settings();
  Strings lines;
  api_.for_each_page(
      Service::logging, "list log entries", &limit_,
      [&](const std::string& token) {
        Json body{{"resourceNames", Strings{"projects/" + settings.project}},
                  {"filter", filter},
                  {"orderBy", "timestamp desc"},
                  {"pageSize", most_entries}};
        if (!token.empty()) {
          body["pageToken"] = token;
        }
        return json_post(settings.logging_url + "/v2/entries:list", body);
      },
      [&](const Json& page) {
        for (const Json& entry : items_of(page, "entries")) {
          if (std::string line = line_of(entry); !line.empty()) {
            lines.push_back(std::move(line));
          }
        }
        return lines.size() < most_entries && --most_pages > 0;
      });
  return lines;
}

std::string ServiceLog::tail_of(const CustomJob& job) {
  // The limit makes readers wait, and they must not take all threads from the jobs that still run.
  const OnExit leave([this] { --readers_; });
  if (++readers_ > plugin::concurrency / 2) {
    throw providers::Outage("too many logs are being read from Cloud Logging at once");
  }
  const std::string filter =
      fmt::format(R"({} AND resource.labels.job_id="{}")",
                  job_logs_since(job.created_at.value_or(now()) - std::chrono::minutes(1)),
                  parse_job_name(job.name)->number);
  // Entries take some seconds to arrive, and the last ones say the most.
  const Seconds delay = std::min(2 * api_.settings().poll_interval, Seconds(10));
  if (job.ended_at) {
    plugin::sleep_with_progress(std::min(*job.ended_at + delay - now(), delay));
  }
  Strings lines = newest_lines(filter, 20);
  std::ranges::reverse(lines);
  return lines.empty() ? "" : join(lines, "\n") + "\n";
}

void ServiceLog::probe() {
  newest_lines(job_logs_since(now()), 1);
}

}  // namespace jobctl::gcp
