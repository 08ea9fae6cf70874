#include <algorithm>
#include <array>

#include "client/cli/commands.hpp"
#include "client/cli/job_request.hpp"
#include "client/cli/output.hpp"
#include "client/cli/status_line.hpp"
#include "client/cli/submitting.hpp"
#include "client/cli/sweep_text.hpp"
#include "client/cli/values.hpp"
#include "config/input_text.hpp"

namespace jobctl::cli {
namespace {

constexpr auto sweep_verbs =
    std::to_array<std::string_view>({"status", "pause", "resume", "cancel", "retry"});

bool is_over(const Json& sweep) {
  return !sweep.at("ended_at").is_null() || sweep.at("needs_attention") == true;
}

// On a terminal, one line that changes; else a line for each new best, and a few between.
void await_sweep(DaemonClient& client, const std::string& id) {
  constexpr Seconds longest_silence{60};
  begin_to_wait();
  StatusLine line;
  Json told_best;
  auto next_word = SteadyClock::now();
  for (StringMap query{{"brief", "true"}};; query["wait"] = "0.3") {
    const Json sweep = client.get({"sweeps", id}, query);
    if (is_over(sweep)) {
      return;
    }
    if (StatusLine::is_possible()) {
      line.show(progress_text(sweep));
    } else if (sweep.at("best") != told_best || SteadyClock::now() >= next_word) {
      tell(progress_text(sweep));
      told_best = sweep.at("best");
      next_word = deadline_after(longest_silence);
    }
  }
}

// With --wait, the exit status tells whether the sweep succeeded.
int report_sweep(DaemonClient& client, const Arguments& arguments, const std::string& id) {
  if (arguments.has("--wait")) {
    await_sweep(client, id);
  }
  const Json sweep = client.get({"sweeps", id});
  if (arguments.json()) {
    print_json(sweep);
  } else {
    print_sweep(sweep);
  }
  return !arguments.has("--wait") || sweep.at("state") == "succeeded" ? 0 : 1;
}

void print_first_trials(const Json& answer) {
  for (const Json& plan : answer.at("plans")) {
    print(printable(replace_all(command_text(plan.at("command")), "{brace:open}", "{")) + "\n");
  }
  if (const Json& planned = answer.at("planned"); planned != answer.at("plans").size()) {
    tell(fmt::format("shown: {} of {}", count_of(answer.at("plans").size(), "trial"),
                     planned.is_null() ? "an open-ended search" : exact_text(planned)));
  }
}

int start_sweep(const Arguments& arguments) {
  constexpr size_t largest_file = 1U << 20U;
  const std::string& file = arguments.words.front();
  if (std::error_code error; !fs::exists(file, error)) {
    const std::string hint = did_you_mean(file, {sweep_verbs.begin(), sweep_verbs.end()});
    throw bad_input("'{}' is neither a sweep file nor a verb{}", file,
                    hint.empty() ? "; see `jobctl sweep --help`" : hint);
  }
  if (arguments.words.size() > 1) {
    throw bad_input("a sweep takes one file, so '{}' is too much; a command goes after --",
                    arguments.words.back());
  }
  const config::Overlay overlay = overlay_of(arguments);
  Json request = request_for(arguments, this_submitter());
  request.update(
      {{"sweep", config::decode_text(config::read_input(file, file, largest_file), file)},
       {"file", file},
       {"options", overlay.options},
       {"command", overlay.command}});
  DaemonClient client;
  const Json answer = post_with_upload(client, {"sweeps"}, request);
  for (const Json& warning : answer.at("warnings")) {
    tell(exact_text(warning));
  }
  tell_of_worst_case(answer);
  const bool stays = arguments.has("--wait") && !arguments.has("--dry-run");
  if (arguments.json() && !stays) {
    print_json(answer);
  } else if (arguments.has("--dry-run")) {
    print_first_trials(answer);
  } else if (!arguments.json()) {
    print(exact_text(answer.at("id")) + "\n");
  }
  return stays ? report_sweep(client, arguments, answer.at("id")) : 0;
}

int list_sweeps(const Arguments& arguments) {
  const Json sweeps = DaemonClient().get({"sweeps"});
  if (arguments.json()) {
    print_json(sweeps);
  } else if (sweeps.empty()) {
    tell("there are no sweeps yet; `jobctl sweep FILE.yaml` starts one");
  } else {
    print_sweeps(sweeps);
  }
  return 0;
}

int steer_sweep(const Arguments& arguments, const std::string& verb) {
  DaemonClient client;
  const Strings path{"sweeps", arguments.words.back(), verb};
  const Json sweep = verb == "retry" ? client.post_once(path, {{"env", current_environment()}})
                                     : client.post(path, Json::object());
  const std::string id = sweep.at("id");
  if (verb == "retry" && sweep.at("retried") == 0) {
    tell(fmt::format("sweep {} has no failed trial", id));
  } else if (verb == "retry") {
    tell(fmt::format("sweep {} runs {} again", id,
                     count_of(sweep.at("retried").get<size_t>(), "failed trial")));
  } else if (verb != "cancel" && !sweep.at("ended_at").is_null()) {
    tell(fmt::format("sweep {} has ended", id));
  }
  if (arguments.has("--wait") && verb != "cancel") {
    return report_sweep(client, arguments, id);
  }
  if (arguments.has("--wait")) {
    await_sweep(client, id);
  }
  if (arguments.json()) {
    print_json(client.get({"sweeps", id}, {{"brief", "true"}}));
  } else {
    print(id + "\n");
  }
  return 0;
}

int run_sweep(const Arguments& arguments) {
  const std::string& verb = arguments.words.front();
  if (std::ranges::count(sweep_verbs, verb) == 0) {
    return start_sweep(arguments);
  }
  for (const auto& [flag, value] : arguments.options) {
    if (flag != "--json" && (flag != "--wait" || verb == "pause")) {
      throw bad_input("`sweep {}` does not take {}", verb, flag);
    }
  }
  if (arguments.words.size() == 1 && (verb != "status" || arguments.has("--wait"))) {
    throw bad_input("say which sweep: its id or name, or `last`");
  }
  if (arguments.words.size() == 1) {
    return list_sweeps(arguments);
  }
  if (verb != "status") {
    return steer_sweep(arguments, verb);
  }
  DaemonClient client;
  return report_sweep(client, arguments,
                      client.get({"sweeps", arguments.words.back()}, {{"brief", "true"}}).at("id"));
}

}  // namespace

Subcommand sweep_command() {
  return {.name = "sweep",
          .synopsis = "FILE.yaml [options] | status [ID] | pause|resume|cancel|retry ID",
          .summary = "Search for the best params, and print the sweep's id; or steer a sweep",
          .least_words = 1,
          .most_words = 2,
          .options = with_job_options(
              {{"--wait", "", "Show the progress until the end, and then the summary"},
               {"--dry-run", "", "Print the first trials' commands, and start nothing"},
               {"--yes", "", "Do not ask before an upload above 1 GB", "-y"}}),
          .run = run_sweep,
          .takes_command = true};
}

}  // namespace jobctl::cli
