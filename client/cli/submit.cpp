#include <unistd.h>

#include <algorithm>

#include "client/cli/commands.hpp"
#include "client/cli/differences.hpp"
#include "client/cli/exporting.hpp"
#include "client/cli/following.hpp"
#include "client/cli/job_request.hpp"
#include "client/cli/output.hpp"
#include "client/cli/submitting.hpp"
#include "client/cli/values.hpp"
#include "common/base/ids.hpp"
#include "common/base/process.hpp"
#include "config/destinations.hpp"
#include "config/grid.hpp"

namespace jobctl::cli {
namespace {

std::vector<Option> with_submit_options(std::vector<Option> options) {
  options.insert(options.end(),
                 {{"--wait", "", "Wait for the end, and exit with the job's status"},
                  {"--follow", "", "The same, and print the log meanwhile", "-f"},
                  {"--dry-run", "", "Show what would run, and queue nothing"},
                  {"--export", "FILE", "Queue nothing, and write a notebook that runs the job"},
                  {"--yes", "", "Do not ask before an upload above 1 GB", "-y"}});
  return with_job_options(std::move(options));
}

// A script or program where the job file belongs is a command that lacks its `--`.
void expect_job_file(const std::string& word) {
  const fs::path extension = fs::path(word).extension();
  std::error_code error;
  const bool is_program =
      !contains(word, "/") && !fs::exists(word, error) && find_program(word, own_variable("PATH"));
  if (is_program || extension == ".py" || extension == ".sh") {
    throw bad_input(
        "{0} is not a job file; a command goes after `--`, as in `jobctl submit -- {1}{0}`", word,
        extension == ".py" ? "python3 " : "");
  }
}

std::vector<config::Job> jobs_of(const Arguments& arguments, const config::Submitter& submitter) {
  const config::Overlay overlay = overlay_of(arguments);
  if (const auto batch = arguments.value("--batch")) {
    if (!arguments.words.empty()) {
      throw bad_input("give a job file or --batch, not both");
    }
    return config::read_batch_file(*batch, overlay, submitter);
  }
  if (arguments.words.empty() && arguments.command.empty() && !arguments.has("--command")) {
    throw bad_input("there is nothing to submit; give a job file, or a command after `--`");
  }
  config::Job job = config::empty_job(submitter);
  if (!arguments.words.empty()) {
    expect_job_file(arguments.words.front());
    job = config::read_job_file(arguments.words.front(), submitter);
  }
  config::apply_overlay(job, overlay, submitter);
  return {job};
}

// Gives the name of the group that it makes for them, if they have none.
std::string expand_to_grid(std::vector<config::Job>& jobs, const Arguments& arguments,
                           const config::Submitter& submitter) {
  Strings axes;
  for (const auto& [flag, value] : arguments.options) {
    if (flag == "--grid") {
      axes.push_back(value);
    }
  }
  if (axes.empty()) {
    return "";
  }
  jobs = config::expand_grid(jobs, axes, submitter);
  if (!std::ranges::all_of(jobs, &std::string::empty, &config::Job::group)) {
    return "";
  }
  std::string group = random_id(8);
  for (config::Job& job : jobs) {
    job.group = group;
  }
  return group;
}

void print_plan(const Json& plan) {
  Table table;
  const Json& job = plan.at("job");
  const Json& snapshot = plan.at("snapshot");
  table.add_fact("name", exact_text(plan.at("name")));
  table.add_fact("command", command_text(plan.at("command")));
  table.add_fact("params", pairs_text(plan.at("params")));
  table.add_fact("lr scaling", lr_scaling_text(member(plan, "lr_scaling")));
  table.add_fact("seed", exact_text(plan.at("seed")));
  table.add_fact("provider", brief_text(plan.at("providers")));
  for (const char* key : {"gpus", "cpus", "memory", "env", "secrets", "after", "from"}) {
    table.add_fact(key, brief_text(member(job, key)));
  }
  table.add_fact("timeout", duration_text(member(job, "timeout")));
  table.add_fact("workdir",
                 exact_text(plan.at("workdir")) + (job.contains("in_place") ? " (in place)" : ""));
  if (snapshot.is_object() && !job.contains("in_place")) {
    table.add_fact("copied",
                   fmt::format("{}, {}", count_of(snapshot.at("files").get<size_t>(), "file"),
                               size_text(snapshot.at("bytes"))));
    for (const Json& link : snapshot.at("links")) {
      table.add_fact("linked", fmt::format("{} ({})", exact_text(link.at("path")),
                                           exact_text(link.at("reason"))));
    }
    table.add_fact("start empty", brief_text(snapshot.at("outputs")));
  }
  for (const Json& input : plan.at("data")) {
    table.add_fact(
        "data", fmt::format("{}: {}", exact_text(input.at("name")), exact_text(input.at("path"))));
  }
  table.print();
  for (const Json& remote : member(plan, "remote")) {
    if (const Json& request = remote.at("request"); !request.is_null()) {
      print(fmt::format("\nthe request to {}:\n{}\n", exact_text(remote.at("provider")),
                        request.is_string() ? exact_text(request) : dump_json(request, 2)));
    }
  }
}

int await_submitted(DaemonClient& client, const Arguments& arguments, const Strings& ids) {
  begin_to_wait();
  if (const Json first = client.get({"runs", ids.front()}); first.at("state") == "queued") {
    if (const std::string reason = exact_text(first.at("reason")); !reason.empty()) {
      tell(fmt::format("run {} is queued: {}", ids.front(), reason));
    }
  }
  for (const std::string& id : arguments.has("--follow") ? ids : Strings{}) {
    if (ids.size() > 1) {
      tell(fmt::format("run {}:", id));
    }
    const auto to_stderr = [](std::string_view bytes) { write_all(STDERR_FILENO, bytes); };
    copy_log(client, {.run = id, .follow = true},
             arguments.json() ? http::BodySink(to_stderr) : print_at_once);
  }
  const Json answer = await_runs(client, {{"runs", ids}});
  tell_of_unsuccessful(answer);
  if (answer.at("unsuccessful").empty()) {
    return 0;
  }
  const Json& exit_code = answer.at("unsuccessful").front().at("exit_code");
  return exit_code.is_number() && exit_code != 0 ? exit_code.get<int>() : 1;
}

int report_submitted(DaemonClient& client, const Arguments& arguments, Json answer) {
  for (const Json& warning : answer.at("warnings")) {
    tell(exact_text(warning));
  }
  tell_of_worst_case(answer);
  if (arguments.has("--export")) {
    save_export(arguments, answer);
  }
  const bool dry_run = arguments.has("--dry-run");
  if (arguments.json()) {
    print_json(answer);
  } else if (dry_run) {
    std::string_view gap;
    for (const Json& plan : answer.at("plans")) {
      print(std::exchange(gap, "\n"));
      print_plan(plan);
    }
  } else if (!arguments.has("--export")) {
    print(join(answer.at("runs").get<Strings>(), "\n") + "\n");
  }
  const bool stays = !dry_run && (arguments.has("--wait") || arguments.has("--follow"));
  return stays ? await_submitted(client, arguments, answer.at("runs").get<Strings>()) : 0;
}

int run_submit(const Arguments& arguments) {
  const config::Submitter submitter = this_submitter();
  Json request = request_for(arguments, submitter);
  std::vector<config::Job> jobs = jobs_of(arguments, submitter);
  const std::string new_group = expand_to_grid(jobs, arguments, submitter);
  request["jobs"] = jobs;
  const bool stays_here = std::ranges::all_of(jobs, [](const config::Job& job) {
    return config::providers_of(job) == Strings{std::string(config::local_provider)};
  });
  DaemonClient client;
  Json answer =
      stays_here ? client.post({"runs"}, request) : post_with_upload(client, {"runs"}, request);
  if (!new_group.empty() && !answer.at("runs").empty()) {
    tell(fmt::format("the grid is the group {0}; `jobctl rank --group {0} --metric M` ranks it",
                     new_group));
    answer["group"] = new_group;
  }
  return report_submitted(client, arguments, std::move(answer));
}

int run_rerun(const Arguments& arguments) {
  const config::Overlay overlay = overlay_of(arguments);
  Json request = request_for(arguments, this_submitter());
  request["options"] = overlay.options;
  request["command"] = overlay.command;
  DaemonClient client;
  const Json answer = post_with_upload(client, {"runs", arguments.words.front(), "rerun"}, request);
  for (const Json& difference : answer.at("drift")) {
    const auto [then, present] = sides_of(difference);
    tell(fmt::format("drift: {} was {} and is now {}", place_of(difference), then, present));
  }
  return report_submitted(client, arguments, answer);
}

}  // namespace

Subcommand submit_command() {
  return {
      .name = "submit",
      .synopsis = "[JOB.yaml] [options] [-- COMMAND...]",
      .summary = "Queue a job, and print one run id a line",
      .most_words = 1,
      .options = with_submit_options(
          {{"--batch", "FILE", "One job a line, as JSON; - is stdin"},
           {"--grid", "K=V,V,...", "One run for each combination of these params; repeatable"}}),
      .run = run_submit,
      .takes_command = true};
}

Subcommand rerun_command() {
  return {.name = "rerun",
          .synopsis = "RUN [options] [-- COMMAND...]",
          .summary = "Run it again from its record, and tell what has drifted since",
          .least_words = 1,
          .most_words = 1,
          .options = with_submit_options({}),
          .run = run_rerun,
          .takes_command = true};
}

}  // namespace jobctl::cli
