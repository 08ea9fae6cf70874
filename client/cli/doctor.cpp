#include <algorithm>

#include "client/cli/checkup.hpp"
#include "client/cli/commands.hpp"
#include "client/cli/daemon_client.hpp"
#include "client/cli/output.hpp"
#include "client/cli/values.hpp"
#include "common/base/version.hpp"

namespace jobctl::cli {
namespace {

constexpr std::string_view restart_advice =
    "run `jobctl daemon stop`; jobs go on, and the next command starts a new one";

config::Settings checked_settings(const fs::path& file, Checks& checks) {
  try {
    config::Settings settings = config::load_settings(file);
    std::error_code error;
    checks.push_back({"settings", Health::ok,
                      fs::exists(file, error)
                          ? file.native()
                          : fmt::format("the defaults, since there is no {}", file.native())});
    return settings;
  } catch (const Error& error) {
    checks.push_back({"settings", Health::fix, error.what()});
    return {};
  }
}

// An upgrade replaces the file, and leaves the process as it was.
bool runs_other_program(const Json& status) {
  std::error_code error;
  const bool is_same = fs::equivalent(fs::path("/proc") / exact_text(status.at("pid")) / "exe",
                                      daemon_program(), error);
  return !error && !is_same;
}

void check_daemon(DaemonClient& client, const fs::path& settings, Checks& checks) {
  const Json status = client.get({"status"});
  const size_t before = checks.size();
  if (status.at("version") != version() || runs_other_program(status)) {
    checks.push_back({"daemon", Health::fix,
                      fmt::format("it is of another build than this jobctl; {}", restart_advice)});
  }
  if (exact_text(status.at("settings")) != settings.native()) {
    checks.push_back(
        {"daemon", Health::fix,
         fmt::format("it reads its settings from {}, not from {}; {}",
                     exact_text(status.at("settings")), settings.native(), restart_advice)});
  }
  if (!status.at("problem").is_null()) {
    checks.push_back({"daemon", Health::fix, exact_text(status.at("problem"))});
  }
  if (status.at("paused") == true) {
    checks.push_back(
        {"daemon", Health::note, "the queue is paused; `jobctl resume` lets jobs start"});
  }
  if (checks.size() == before) {
    checks.push_back(
        {"daemon", Health::ok,
         fmt::format("version {}, process {}", version(), exact_text(status.at("pid")))});
  }
}

void check_through_daemon(const fs::path& settings, Checks& checks) {
  try {
    DaemonClient client;
    check_daemon(client, settings, checks);
    for (const Json& finding :
         client.post({"providers", "check"}, {{"env", current_environment()}})) {
      checks.push_back({exact_text(finding.at("provider")),
                        finding.at("ok") == true ? Health::ok : Health::fix,
                        exact_text(finding.at("message"))});
    }
  } catch (const Error& error) {
    checks.push_back({"daemon", Health::fix, error.what()});
  }
}

void print_checks(const Checks& checks, bool as_json) {
  Json views = Json::array();
  Table table;
  for (const auto& [subject, health, message] : checks) {
    Cell word("ok", Colour::green);
    if (health != Health::ok) {
      word = health == Health::fix ? Cell("FIX", Colour::red) : Cell("note", Colour::yellow);
    }
    views.push_back({{"subject", subject}, {"status", to_lower(word.text)}, {"message", message}});
    table.add({subject, word, message});
  }
  if (as_json) {
    print_json(views);
  } else {
    table.print();
  }
}

int run_doctor(const Arguments& arguments) {
  const auto needs_fixing = [](const Check& check) { return check.health == Health::fix; };
  const Environment environment = current_environment();
  const fs::path settings_file = config::settings_file(environment);
  Checks checks;
  const config::Settings settings = checked_settings(settings_file, checks);
  check_programs(settings, checks);
  check_folder("home", config::home_folder(environment), checks);
  if (!settings.runs_dir.empty()) {
    check_folder("runs_dir", settings.runs_dir, checks);
  }
  check_system(checks);
  // It would only say the same again.
  if (std::ranges::none_of(checks, needs_fixing)) {
    check_through_daemon(settings_file, checks);
  }
  print_checks(checks, arguments.json());
  return std::ranges::any_of(checks, needs_fixing) ? 1 : 0;
}

}  // namespace

Subcommand doctor_command() {
  return {.name = "doctor", .summary = "Check the set-up, and say what to fix", .run = run_doctor};
}

}  // namespace jobctl::cli
