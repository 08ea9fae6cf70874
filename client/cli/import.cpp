#include <unistd.h>

#include <algorithm>

#include "client/cli/commands.hpp"
#include "client/cli/following.hpp"
#include "client/cli/output.hpp"
#include "client/cli/values.hpp"
#include "common/base/ids.hpp"
#include "common/snapshot/names.hpp"
#include "config/input_text.hpp"

namespace jobctl::cli {
namespace {

// It travels in the request, where JSON can make a byte six.
constexpr size_t largest_piped_file = size_t{16} << 20U;

// The daemon reads a file itself. What only this process can open is sent along.
Json file_to_import(const std::string& typed) {
  if (typed == "-") {
    if (::isatty(STDIN_FILENO) != 0) {
      throw bad_input("- reads standard input, but nothing is piped in");
    }
    return {{"name", "stdin"},
            {"content", config::read_input(Fd(::dup(STDIN_FILENO)), "stdin", largest_piped_file)}};
  }
  fs::path file = fs::absolute(typed);
  std::error_code error;
  if (fs::is_other(file, error) || is_within(file, "/dev/fd") || is_within(file, "/proc/self") ||
      file == "/dev/stdin") {
    return {{"name", typed}, {"content", config::read_input(file, typed, largest_piped_file)}};
  }
  return file;
}

StringMap assignments_of(const Arguments& arguments, std::string_view flag) {
  StringMap assignments;
  for (const auto& [given, text] : arguments.options) {
    if (given != flag) {
      continue;
    }
    const size_t sign = text.find('=');
    if (sign == std::string::npos || sign == 0) {
      throw bad_input("{} takes NAME={}", flag, flag == "--param" ? "VALUE" : "REGEX");
    }
    assignments[text.substr(0, sign)] = text.substr(sign + 1);
  }
  return assignments;
}

// All but the logs. Only what was given is sent, so that an older daemon still takes a result file.
Json import_request(const Arguments& arguments) {
  if (std::ranges::count(arguments.words, "-") + (arguments.value("--packages") == "-" ? 1 : 0) +
          (arguments.value("--fingerprint") == "-" ? 1 : 0) >
      1) {
    throw bad_input("only one file can be -, the standard input");
  }
  Json request = forwarded(
      arguments, {"--name", "--group", "--gpu", "--duration", "--workers", "--batch-size"});
  for (const std::string name : {"param", "metric"}) {
    if (const StringMap given = assignments_of(arguments, "--" + name); !given.empty()) {
      request[name + "s"] = given;
    }
  }
  for (const std::string name : {"packages", "fingerprint"}) {
    if (const auto file = arguments.value("--" + name)) {
      request[name] = file_to_import(*file);
    }
  }
  return request;
}

// Returns once the runs have ended, which is when their logs have been read.
Json import_one(DaemonClient& client, Json request, const std::string& file) {
  request["file"] = file_to_import(file);
  if (!file.ends_with(snapshot::result_file_ending)) {
    request["token"] = random_id(16);
  }
  Json answer = client.post({"import"}, request);
  for (const Json& warning : answer.at("warnings")) {
    tell(exact_text(warning));
  }
  tell_of_unsuccessful(await_runs(client, {{"runs", answer.at("runs")}}));
  return answer;
}

int run_import(const Arguments& arguments) {
  Json request = import_request(arguments);
  Strings files = arguments.words;
  if (arguments.has("--one-run")) {
    for (size_t i = 1; i < files.size(); ++i) {
      request["worker_files"].push_back(file_to_import(files[i]));
    }
    files.resize(1);
  } else if (files.size() > 1) {
    tell("each file becomes a run; with --one-run they would be the workers of one");
  }
  DaemonClient client;
  Json all = {{"runs", Json::array()}, {"warnings", Json::array()}};
  for (const std::string& file : files) {
    const Json answer = import_one(client, request, file);
    for (auto&& [key, list] : all.items()) {
      list.insert(list.end(), answer.at(key).begin(), answer.at(key).end());
    }
    if (!arguments.json()) {
      print(join(answer.at("runs").get<Strings>(), "\n") + "\n");
    }
  }
  if (arguments.json()) {
    print_json(all);
  }
  return 0;
}

}  // namespace

Subcommand import_command() {
  return {
      .name = "import",
      .synopsis = "FILE...",
      .summary = "Make a run of a log, an executed notebook or an exported notebook's result",
      .least_words = 1,
      .most_words = any_number,
      .options = {{"--name", "NAME", "The run's name (default: the file's)"},
                  {"--group", "G", "The run's group"},
                  {"--param", "K=V", "A param that it ran with; seed or repeat makes it a repeat"},
                  {"--metric", "NAME=REGEX", "A metric that is not found by itself"},
                  {"--gpu", "MODEL", "T4, T4:2 or none (default: what the log names)"},
                  {"--duration", "T", "How long it took (default: what its time stamps say)"},
                  {"--workers", "N", "How many workers trained"},
                  {"--batch-size", "B", "The batch size of each worker"},
                  {"--packages", "FILE", "Its machine's `pip freeze`, `pip list` or `conda list`"},
                  {"--fingerprint", "FILE", "Its machine's `jobctl fingerprint --json`"},
                  {"--one-run", "", "The files are the workers of one run, the chief first"}},
      .run = run_import};
}

}  // namespace jobctl::cli
