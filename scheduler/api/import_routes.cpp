#include "common/base/json_values.hpp"
#include "scheduler/api/routes.hpp"
#include "scheduler/handover/import.hpp"
#include "scheduler/imports/import_log.hpp"
#include "scheduler/imports/lines.hpp"

namespace jobctl::api {
namespace {

imports::Source source_from(const Json& value, std::string_view argument) {
  if (value.is_string() && value.get_ref<const std::string&>().starts_with('/')) {
    return {value.get<std::string>()};
  }
  if (!member(value, "name").is_string() || !member(value, "content").is_string()) {
    throw bad_input("'{}' must be an absolute path, or an object with `name` and `content`",
                    argument);
  }
  return {value.at("name").get<std::string>(), value.at("content").get<std::string>()};
}

std::optional<imports::Source> source_if_given(const Call& call, const std::string& argument) {
  const Json& value = call.argument(argument);
  return value.is_null() ? std::nullopt : std::optional(source_from(value, argument));
}

imports::LogImport log_import_of(const Call& call) {
  constexpr int64_t most = 1'000'000'000;
  imports::LogImport request{
      .logs = {source_from(call.argument("file"), "file")},
      .name = call.text("name"),
      .group = call.text("group"),
      .params = call.structure<StringMap>("params", "an object of strings"),
      .metrics = call.structure<StringMap>("metrics", "an object of strings"),
      .gpu = call.text("gpu"),
      .duration = call.duration("duration"),
      .workers = call.integer("workers", 1, most),
      .batch_size = call.integer("batch_size", 1, most),
      .packages = source_if_given(call, "packages"),
      .fingerprint = source_if_given(call, "fingerprint")};
  for (const Json& file : call.structure<std::vector<Json>>("worker_files", "a list")) {
    request.logs.push_back(source_from(file, "worker_files"));
  }
  if (request.logs.size() > imports::most_workers) {
    throw bad_input("a run has at most {} workers", imports::most_workers);
  }
  if (request.duration == Seconds(0)) {
    throw bad_input("the duration must be above zero");
  }
  return request;
}

daemon::Submitted import_result_file(const Call& call, const fs::path& file) {
  for (const char* argument : {"worker_files", "params", "metrics", "gpu", "duration", "workers",
                               "batch_size", "packages", "fingerprint"}) {
    if (!call.argument(argument).empty()) {
      throw bad_input(
          "{} is an exported notebook's result, which has a whole record; it takes only --name and "
          "--group",
          file.native());
    }
  }
  return handover::import_result(call.daemon(), {file, call.text("name"), call.text("group")});
}

}  // namespace

http::Response post_import(const Call& call) {
  const imports::LogImport request = log_import_of(call);
  const imports::Source& file = request.logs.front();
  const daemon::Submitted imported =
      !file.content && handover::is_result_file(file.name)
          ? import_result_file(call, file.name)
          : imports::import_log(call.daemon(), request, call.text("token").value_or(""));
  return json_response({{"runs", imported.ids}, {"warnings", imported.warnings}});
}

}  // namespace jobctl::api
