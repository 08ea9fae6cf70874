#include "config/run_builder.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "common/base/placeholders.hpp"
#include "common/base/secrets.hpp"
#include "config/identity.hpp"
#include "config/job_keys.hpp"
#include "config/locations.hpp"
#include "config/word_lists.hpp"

namespace jobctl::config {
namespace {

bool has_mention(const Strings& command, const Environment& env, std::string_view name) {
  const auto has_it = [&](const std::string& text) { return has_placeholder(text, name); };
  return std::ranges::any_of(command, has_it) ||
         std::ranges::any_of(env, has_it, &StringMap::value_type::second);
}

bool is_hidden_secret(std::string_view name, std::string_view value) {
  return !leading_secret_name(value).empty() && is_secret_name(name);
}

class RunBuilder {
 public:
  RunBuilder(const FilledJob& filled, std::optional<int64_t> seed, Locator::Context context,
             Strings& warnings)
      : filled_(filled),
        seed_(context.seed),
        locator_(filled.job, std::move(context)),
        warnings_(warnings) {
    run_.seed = seed;
  }

  PreparedRun build(const SubmitterSecrets& submitter) {
    run_.job = filled_.job;
    run_.job.seeds = run_.seed ? std::vector{*run_.seed} : std::vector<int64_t>();
    run_.command = substitute_command(filled_.command, seed_);
    run_.name =
        with_seed(filled_.job.name.empty() ? default_run_name(filled_.line)
                                           : substitute(filled_.job.name, filled_.job.params));
    add_command(submitter);
    add_declared_params();
    add_env();
    add_mentions();
    check_seed();
    for (auto& [name, value] : run_.params) {
      value = replace_all(value, "{brace:open}", "{");
    }
    run_.location_params.assign(locations_.begin(), locations_.end());
    run_.seed_params.assign(seeded_.begin(), seeded_.end());
    run_.data = locator_.inputs();
    run_.outputs = locator_.outputs(warnings_);
    run_.identity = identity_.hash();
    return std::move(run_);
  }

 private:
  std::string with_seed(std::string_view text) const { return substitute(text, seed_); }

  void add_command(const SubmitterSecrets& submitter) {
    size_t number = 0;
    for (const Invocation& invocation : filled_.line.invocations) {
      if (invocation.is_main || !is_one_of(invocation.script, "tee mkdir")) {
        add_invocation(invocation, "command " + std::to_string(number++));
      } else if (invocation.script == "tee") {
        for (const Argument& argument : invocation.arguments) {
          locator_.note_written(invocation.folder, argument.value());
        }
      }
    }
    if (const auto script = shell_script_index(filled_.command)) {
      for (size_t i = *script + 1; i < filled_.command.size(); ++i) {
        identity_.add("shell", "", {filled_.command[i]});
      }
      add_shell(*script);
      add_expanded_variables(filled_.command[*script], submitter);
    }
  }

  void add_shell(size_t script_index) {
    // What stands before a plain `sh -c`, such as `env X=1`.
    for (size_t i = 0; i + 2 < script_index; ++i) {
      const std::string_view prefix = assignment_prefix(filled_.command[i]);
      if (!is_hidden_secret(prefix, filled_.command[i].substr(prefix.size()))) {
        identity_.add("wrapper", "", {filled_.command[i]});
      }
    }
    const ShellScript script = split_shell_script(filled_.command[script_index]);
    for (const std::string& file : script.redirected) {
      locator_.note_written({}, file);
    }
    const auto is_source = [](const Words& words) { return words.front().text == "source"; };
    std::error_code ignored;
    if (filled_.command.front() == "sh" && std::ranges::any_of(script.commands, is_source) &&
        fs::read_symlink("/bin/sh", ignored).filename() == "dash") {
      warnings_.emplace_back(
          "the command goes to sh, which has no `source`; write `. FILE`, or use bash -c");
    }
  }

  void add_mentions() {
    for (const std::string& word : run_.command) {
      locator_.note_mentions(word);
    }
    for (const auto& [name, value] : run_.env) {
      if (!is_output_location(name, value)) {
        locator_.note_mentions(value);
      }
    }
  }

  void add_invocation(const Invocation& invocation, const std::string& section) {
    Strings head;
    for (const std::string& word : invocation.head) {
      const std::string_view prefix = assignment_prefix(word);
      if (is_hidden_secret(prefix, word.substr(prefix.size()))) {
        continue;
      }
      // train.py, ./train.py and its full path are one script.
      const fs::path path = absolute_from(filled_.job.workdir, word);
      const bool is_own = word == invocation.script && is_within(path, filled_.job.workdir);
      head.push_back(is_own ? path.lexically_relative(filled_.job.workdir).native() : word);
    }
    identity_.add(section, "-head", head);
    for (const Argument& argument : invocation.arguments) {
      if (invocation.is_main) {
        add_argument(invocation, argument, section);
      } else if (!is_hidden_secret(argument.name, argument.value())) {
        identity_.add(section, argument.name, argument.values);
      }
    }
  }

  void add_argument(const Invocation& invocation, const Argument& argument,
                    const std::string& section) {
    const Located located = locator_.locate(invocation, argument);
    const std::string value = with_seed(argument.value());
    const bool is_seed =
        argument.name == "seed" && (parse_integer(value) || contains(value, "JOBCTL_SEED"));
    if (!is_seed && !located.is_output && !is_hidden_secret(argument.name, value)) {
      identity_.add(section, argument.name,
                    argument.values.empty() ? Strings{"true"} : located.values);
    }
    if (located.is_location) {
      location_values_.insert(value);
    }
    if (argument.name.empty()) {
      return;
    }
    // A repeated number overrides the earlier one; repeated words add up, as tags do.
    const auto [param, is_new] = run_.params.emplace(argument.name, value);
    if (!is_new && param->second != value) {
      param->second = parse_double(value) ? value : param->second + " " + value;
    }
    if (located.is_location) {
      locations_.insert(argument.name);
    }
    if (is_seed || value != argument.value()) {
      seeded_.insert(argument.name);
    }
    warn_of_undeclared(argument);
  }

  void warn_of_undeclared(const Argument& argument) {
    const std::string value = argument.value();
    if (!value.starts_with('{') || !value.ends_with('}')) {
      return;
    }
    const std::string name = value.substr(1, value.size() - 2);
    const bool is_typed = std::ranges::any_of(filled_.job.command, [&](const std::string& word) {
      return contains(word, value);  // rather than a param's value
    });
    if (is_typed && is_variable_name(name) && !is_one_of(name, "seed output_dir checkpoint_dir") &&
        !filled_.job.data.contains(name) && !filled_.job.params.contains(name)) {
      warnings_.push_back(fmt::format(
          "{} reaches the command as it is, because no param or data is named {}", value, name));
    }
  }

  // `--lr $LR` is another configuration for each value that the submitter's LR has.
  void add_expanded_variables(std::string_view script, const SubmitterSecrets& submitter) {
    constexpr std::string_view name_characters =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
    std::set<std::string_view> names;
    for (size_t at = 0; (at = script.find('$', at)) != std::string_view::npos;) {
      at += script.substr(at).starts_with("${") ? 2 : 1;
      names.insert(script.substr(at, script.find_first_not_of(name_characters, at) - at));
    }
    for (const std::string_view name : names) {
      const std::string value = value_of(submitter.environment(), name);
      const bool is_private = is_secret_name(name) || submitter.inherited().contains(value) ||
                              std::ranges::count(filled_.job.secrets, name) > 0;
      if (!value.empty() && !is_private && !value.starts_with('/') &&
          !name.starts_with("JOBCTL_") && to_lower(name) != "seed" && !filled_.env.contains(name)) {
        identity_.add("inherited", name, {value});
      }
    }
  }

  void add_declared_params() {
    for (const auto& [typed_name, typed_value] : filled_.job.params) {
      const std::string name = normal_param_name(typed_name);
      const std::string value = with_seed(typed_value);
      const auto [param, is_new] = run_.params.emplace(name, value);
      if (is_new && (location_values_.contains(value) || is_output_location(name, value))) {
        locations_.insert(name);
      }
      if (is_new && value != typed_value) {
        seeded_.insert(name);
      }
      // A script that gets it in a variable need not go by the flag of that name, and the word
      // after a switch is no value of it.
      const bool is_switch = value == "true" && !parse_double(param->second) &&
                             !is_one_of(to_lower(param->second), "false no off none");
      if ((is_switch || has_mention({}, filled_.job.env, typed_name)) &&
          canonical_value(param->second) != canonical_value(value)) {
        param->second = value;
      }
      if (has_mention(filled_.job.command, filled_.job.env, typed_name)) {
        continue;
      }
      if (is_new && !locations_.contains(name) && !is_hidden_secret(name, value)) {
        identity_.add("params", name, {typed_value});
      }
      // A switch that is off is rightly absent.
      if (is_new && value != "false") {
        warnings_.push_back(
            fmt::format("the command never mentions the param {0}; write {{{0}}} where it belongs",
                        typed_name));
      } else if (canonical_value(param->second) != canonical_value(value)) {
        warnings_.push_back(fmt::format(
            "the param {0} has no effect, because the command gives that flag the value {1}; "
            "write {{{0}}} there",
            typed_name, param->second));
      }
    }
  }

  void add_env() {
    for (const auto& [name, value] : filled_.env) {
      run_.env[name] = with_seed(value);
      const bool is_declared_secret = std::ranges::count(filled_.job.secrets, name) > 0;
      if (!is_output_location(name, value) && !is_hidden_secret(name, value) &&
          !is_declared_secret) {
        identity_.add("env", name, {value});
      }
    }
  }

  // What the command passes is the run's seed, whatever the job asks for.
  void check_seed() {
    const auto passed = parse_integer(value_of(run_.params, "seed"));
    const bool reads_variable = std::ranges::any_of(filled_.command, [](const std::string& word) {
      return contains(word, "JOBCTL_SEED") || word.ends_with("jobctl-train");
    });
    if (run_.seed && passed && passed != run_.seed) {
      warnings_.push_back(
          fmt::format("the command fixes the seed at {}, so the job's seeds have no effect; write "
                      "{{seed}} there",
                      *passed));
    } else if (run_.seed && !passed && !filled_.mentions_seed() && !reads_variable) {
      warnings_.emplace_back(
          "the command never mentions {seed}; the seed reaches the script only as JOBCTL_SEED");
    }
    run_.seed = passed ? passed : run_.seed;
  }

  const FilledJob& filled_;
  StringMap seed_;
  Locator locator_;
  Strings& warnings_;
  Identity identity_;
  PreparedRun run_;
  std::set<std::string> locations_;
  std::set<std::string> location_values_;
  std::set<std::string> seeded_;
};

}  // namespace

FilledJob::FilledJob(Job source)
    : job(std::move(source)),
      command(substitute_command(job.command, job.params)),
      line(parse_command_line(command)),
      env(job.env) {
  for (auto& [name, value] : env) {
    value = substitute(value, job.params);
  }
  // By name, so that the order of flags changes nothing.
  for (Invocation& invocation : line.invocations) {
    std::ranges::sort(invocation.arguments, {},
                      [](const Argument& each) { return std::tie(each.name, each.begin); });
  }
}

bool FilledJob::mentions_seed() const {
  return has_mention(command, env, "seed");
}

PreparedRun build_run(const FilledJob& filled, std::optional<int64_t> seed,
                      const SubmitterSecrets& submitter, const PreparedRun* original,
                      Strings& warnings) {
  Locator::Context context{.home = value_of(submitter.environment(), "HOME")};
  if (seed) {
    context.seed["seed"] = std::to_string(*seed);
  }
  if (original) {
    context.earlier = original->data;
  }
  return RunBuilder(filled, seed, std::move(context), warnings).build(submitter);
}

}  // namespace jobctl::config
