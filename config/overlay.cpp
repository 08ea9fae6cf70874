#include <algorithm>
#include <array>

#include "common/base/placeholders.hpp"
#include "config/command_line.hpp"
#include "config/job_keys.hpp"
#include "config/job_reader.hpp"
#include "config/values.hpp"

namespace jobctl::config {
namespace {

constexpr auto repeated = JobOption::Kind::repeated;
constexpr auto toggle = JobOption::Kind::toggle;

// A toggle sets its key to true, or to false if it starts with --no-.
constexpr auto option_table = std::to_array<JobOption>({
    {"--name", "name", "NAME", "The run's name (default: the script's)"},
    {"--group", "group", "GROUP", "A group, to list, rank and cancel runs together"},
    {"--command", "command", "STRING", "The command as one string for sh -c"},
    {"--setup", "setup", "STRING", "A shell command that runs first, on remote providers only"},
    {"--workdir", "workdir", "DIR", "The folder to copy and run in (default: the current one)"},
    {"--param", "params", "K=V", "Fills {K} in the command, or replaces its flag --K", repeated},
    {"--seed", "seed", "N", "One run with this seed"},
    {"--seeds", "seeds", "N", "N runs with seeds 0 to N-1; or a list such as 3,5,8"},
    {"--data", "data", "NAME=PATH", "A file, folder or URL; fills {NAME} in the command", repeated},
    {"--output", "outputs", "DIR", "A folder that starts empty and is the run's own", repeated},
    {"--checkpoints", "checkpoints", "DIR", "The script's checkpoint folder, kept across attempts"},
    {"--from", "from", "RUN", "Start with that run's checkpoints"},
    {"--env", "env", "K[=V]", "Set a variable; K alone records its present value", repeated},
    {"--secret", "secrets", "K", "A variable whose value is never shown or recorded", repeated},
    {"--provider", "provider", "NAME", "Where to run; of several, the first with room", repeated},
    {"--gpus", "gpus", "N", "Cards (2), a share of one (0.25) or a model (T4, T4:2)"},
    {"--cpus", "cpus", "N", "Slots to take (default: 1); also sets the thread variables"},
    {"--memory", "memory", "SIZE", "Memory to reserve, such as 8G"},
    {"--nodes", "nodes", "N", "Machines, on remote providers"},
    {"--image", "image", "IMAGE", "The container image, on remote providers"},
    {"--machine", "machine", "TYPE", "The remote machine type; or PROVIDER=TYPE", repeated},
    {"--spot", "spot", "", "Use spot machines, on remote providers", toggle},
    {"--no-spot", "spot", "", "Do not use spot machines", toggle},
    {"--priority", "priority", "N", "Higher starts first (default: 0)"},
    {"--after", "after", "RUN", "Start only after this run has succeeded", repeated},
    {"--retries", "retries", "N", "Further attempts after a failure"},
    {"--timeout", "timeout", "TIME", "End an attempt after this long, such as 2h30m; or none"},
    {"--kill-grace", "kill_grace", "TIME", "Time from TERM to KILL (default: 10s)"},
    {"--metric", "metrics", "NAME=REGEX", "A pattern whose group is a metric's value", repeated},
    {"--lr-scaling", "lr_scaling", "RULE,K=V", "Scale the learning rate: linear,base_batch=256"},
    {"--in-place", "in_place", "", "Run in the workdir itself, with no copy", toggle},
    {"--no-in-place", "in_place", "", "Run in a copy of the workdir", toggle},
    {"--python-hook", "python_hook", "", "Let the job's Python report its packages", toggle},
    {"--no-python-hook", "python_hook", "", "Do not hook into the job's Python", toggle},
});

Node option_value(const std::string& flag, const std::string& value, const Submitter& submitter) {
  const auto* const option = std::ranges::find(option_table, flag, &JobOption::flag);
  if (option == option_table.end()) {
    throw bad_input("unknown option {}", shown(flag));
  }
  Node node{.key = std::string(option->key), .text = value, .quoted = true, .source = flag};
  if (option->kind == toggle) {
    node.text = flag.starts_with("--no-") ? "false" : "true";
  } else if (option->key == "env" && !contains(value, "=")) {
    const auto found = submitter.environment.find(value);
    if (found == submitter.environment.end()) {
      throw node.error(fmt::format("{} is not set; export it, or write NAME=VALUE", shown(value)));
    }
    node.text += "=" + found->second;
  }
  return node;
}

// Lists that replace the job's come as one node, with an item for each time the option was given.
std::vector<Node> overlay_fields(const Overlay& overlay, const Submitter& submitter) {
  std::vector<Node> fields;
  for (const auto& [flag, value] : overlay.options) {
    Node node = option_value(flag, value, submitter);
    if (node.key != "provider" && node.key != "after") {
      fields.push_back(std::move(node));
      continue;
    }
    if (std::ranges::count(fields, node.key, &Node::key) == 0) {
      fields.push_back({.kind = Node::Kind::list, .key = node.key, .source = flag});
    }
    std::ranges::find(fields, node.key, &Node::key)->items.push_back(node);
  }
  return fields;
}

Strings command_from_words(const Strings& words, const fs::path& workdir) {
  std::error_code ignored;
  const bool is_script = words.size() == 1 && split_words(words[0]).size() > 1 &&
                         !fs::exists(workdir / words[0], ignored);
  return is_script ? Strings{"sh", "-c", words[0]} : words;
}

// Gives a param's new value to the flag of its name, which then needs no declaration.
void pass_param_to_flag(Job& job, const Node& entry, const StringMap& declared_before) {
  const auto param = std::ranges::find_if(job.params, [&](const auto& each) {
    return normal_param_name(each.first) == normal_param_name(entry.key);
  });
  if (param == job.params.end() || !replace_flag_value(job.command, param->first, param->second)) {
    return;
  }
  const bool is_used = std::ranges::any_of(free_texts(job), [&](const std::string* text) {
    return has_placeholder(*text, param->first);
  });
  if (!is_used && !declared_before.contains(param->first)) {
    job.params.erase(param);
  }
}

}  // namespace

std::span<const JobOption> job_options() {
  return option_table;
}

void apply_overlay(Job& job, const Overlay& overlay, const Submitter& submitter) {
  const PathContext paths{submitter.cwd, value_of(submitter.environment, "HOME")};
  const StringMap declared_before = job.params;
  std::vector<Node> params;
  bool sets_seed = false;
  for (const Node& field : overlay_fields(overlay, submitter)) {
    apply_job_key(job, field, paths);
    if (field.key == "params") {
      params.push_back(read_entries(field).front());
    }
    sets_seed = sets_seed || field.key.starts_with("seed");
  }
  if (!overlay.command.empty()) {
    job.command = command_from_words(overlay.command, job.workdir);
    job.origins.erase("command");
  }
  for (const Node& entry : params) {
    sets_seed = sets_seed || entry.key == "seed";
    pass_param_to_flag(job, entry, declared_before);
  }
  if (sets_seed) {
    replace_flag_value(job.command, "seed", "{seed}");
  }
}

}  // namespace jobctl::config
