#include <algorithm>

#include "scheduler/api/long_poll.hpp"
#include "scheduler/api/routes.hpp"
#include "scheduler/daemon/run_files.hpp"

namespace jobctl::api {
namespace {

store::RunRow run_with_files(const Call& call) {
  store::RunRow run = call.run();
  if (!run.has_files) {
    throw conflict("`jobctl gc` has freed the files of run {}{}", run.id,
                   run.command.empty()
                       ? ", which was imported"
                       : fmt::format("; `jobctl rerun {}` makes them again", run.id));
  }
  return run;
}

// A run that still waits has its first attempt to come.
int attempt_asked_for(const Call& call, const store::RunRow& run) {
  const int latest = std::max(run.attempts, 1);
  // A follower may have seen an attempt that was then withdrawn, because its card was taken.
  const int most = call.text("offset") ? run.attempts + 1 : latest;
  return static_cast<int>(call.integer("attempt", 1, most).value_or(latest));
}

int rank_asked_for(const Call& call, const store::RunRow& run) {
  if (!call.text("rank")) {
    return 0;
  }
  const int nodes = call.read([&](store::Database& database) {
    return store::load_spec(database, run.key).prepared.job.nodes;
  });
  return static_cast<int>(*call.integer("rank", 0, nodes - 1));
}

http::Response file_response(Fd file, uint64_t offset, uint64_t length) {
  // A job wrote it, so a browser that does show it must give it no origin and run none of it.
  return {.headers = {{"content-type", "application/octet-stream"},
                      {"content-security-policy", "default-src 'none'; sandbox"}},
          .file = http::FilePart{std::move(file), offset, length}};
}

// Only formats that cannot hold a script. Empty for any other.
std::string_view image_type_of(const Fd& file) {
  const std::string head = read_at(file, 0, 12);
  if (head.starts_with("\x89PNG\r\n\x1a\n")) {
    return "image/png";
  }
  if (head.starts_with("\xff\xd8\xff")) {
    return "image/jpeg";
  }
  if (head.starts_with("GIF87a") || head.starts_with("GIF89a")) {
    return "image/gif";
  }
  return head.size() == 12 && head.starts_with("RIFF") && head.ends_with("WEBP") ? "image/webp"
                                                                                 : "";
}

}  // namespace

http::Response get_log(const Call& call) {
  store::RunRow run = run_with_files(call);
  const int attempt = attempt_asked_for(call, run);
  const fs::path folder = call.daemon().home.run_folder(run);
  const int rank = rank_asked_for(call, run);
  auto offset = static_cast<uint64_t>(call.integer("offset", 0).value_or(0));
  bool is_complete = false;
  Fd log;
  uint64_t size = 0;
  wait_for_client(
      call, call.daemon().run_progressed, call.duration("wait").value_or(Seconds(0)), [&] {
        // The state first: a log that was complete before it was measured has nothing more to come.
        run =
            call.read([&](store::Database& database) { return store::find_run(database, run.id); });
        is_complete = core::is_finished(run.state) || run.attempts > attempt;
        log = daemon::open_log(folder, attempt, rank);
        size = log ? size_of(log) : 0;
        return is_complete || size > offset;
      });
  if (const auto lines = call.integer("tail", 0)) {
    offset = std::max(offset, daemon::start_of_last_lines(log, size, *lines));
  }
  const uint64_t length = std::min<uint64_t>(size - std::min(size, offset),
                                             call.integer("limit", 1).value_or(INT64_MAX));
  http::Response response = file_response(std::move(log), offset, length);
  response.headers.insert({{"jobctl-run", run.id},
                           {"jobctl-attempt", std::to_string(attempt)},
                           {"jobctl-attempts", std::to_string(run.attempts)},
                           {"jobctl-offset", std::to_string(offset)},
                           {"jobctl-size", std::to_string(size)},
                           {"jobctl-complete", is_complete ? "true" : "false"}});
  return response;
}

http::Response get_artifacts(const Call& call) {
  const store::RunRow run = run_with_files(call);
  const store::RunSpec spec =
      call.read([&](store::Database& database) { return store::load_spec(database, run.key); });
  return json_response({{"run", run.id},
                        {"state", run.state},
                        {"artifacts", daemon::list_artifacts(call.daemon().home, run, spec,
                                                             attempt_asked_for(call, run))}});
}

http::Response get_file(const Call& call) {
  const fs::path path = call.required_text("path");
  Fd file = daemon::open_below(call.daemon().home.run_folder(run_with_files(call)), path);
  const uint64_t size = size_of(file);
  const std::string_view image_type = call.flag("inline") ? image_type_of(file) : "";
  http::Response response = file_response(std::move(file), 0, size);
  response.headers["content-disposition"] =
      fmt::format("{}; filename*=UTF-8''{}", image_type.empty() ? "attachment" : "inline",
                  http::percent_encode(path.filename().native()));
  if (!image_type.empty()) {
    response.headers["content-type"] = image_type;
  }
  return response;
}

}  // namespace jobctl::api
