#include "client/cli/commands.hpp"

#include <algorithm>

#include "client/cli/output.hpp"
#include "common/base/error.hpp"
#include "common/base/version.hpp"

namespace jobctl::cli {
namespace {

void print_overview(const std::vector<Subcommand>& subcommands) {
  print(
      "jobctl queues training jobs, records where and how they ran, and ranks the results.\n\n"
      "  jobctl submit --gpus 1 -- python3 train.py --lr 0.01\n"
      "  jobctl logs last -f\n"
      "  jobctl rank --metric val_acc\n\nCommands:\n");
  Table table;
  for (const Subcommand& subcommand : subcommands) {
    table.add({fmt::format("  {}", subcommand.name), std::string(subcommand.summary)});
  }
  table.print();
  print(
      "\nRUN is a run's id, a name (its newest run) or `last`. `jobctl COMMAND --help` tells "
      "more.\n");
}

int dispatch(Strings typed) {
  if (!typed.empty() && (typed[0] == "--version" || typed[0] == "version")) {
    print(fmt::format("jobctl {}\n", version()));
    return 0;
  }
  const std::vector<Subcommand> subcommands = all_subcommands();
  const bool wants_help =
      !typed.empty() && (typed[0] == "help" || typed[0] == "--help" || typed[0] == "-h");
  if (typed.size() == (wants_help ? 1 : 0)) {
    print_overview(subcommands);
    return wants_help ? 0 : 2;
  }
  if (wants_help) {
    typed = {typed[1], "--help"};
  } else if (typed[0] == "--json" && typed.size() > 1) {
    std::swap(typed[0], typed[1]);
  }
  const auto subcommand = std::ranges::find(subcommands, typed[0], &Subcommand::name);
  if (subcommand == subcommands.end()) {
    Strings names;
    for (const Subcommand& known : subcommands) {
      names.emplace_back(known.name);
    }
    const std::string hint = did_you_mean(typed[0], names);
    throw bad_input("there is no command '{}'{}", typed[0],
                    hint.empty() ? "; see `jobctl --help`" : hint);
  }
  const auto arguments = parse_arguments(*subcommand, {typed.begin() + 1, typed.end()});
  return arguments ? subcommand->run(*arguments) : 0;
}

}  // namespace

std::vector<Subcommand> all_subcommands() {
  return {submit_command(),      rerun_command(),  sweep_command(),     import_command(),
          list_command(),        show_command(),   logs_command(),      metrics_command(),
          fetch_command(),       rank_command(),   diff_command(),      explain_command(),
          fingerprint_command(), wait_command(),   cancel_command(),    priority_command(),
          pause_command(),       resume_command(), rm_command(),        gc_command(),
          pin_command(),         unpin_command(),  dashboard_command(), probe_command(),
          providers_command(),   daemon_command(), doctor_command(),    completion_command()};
}

int run_command_line(const Strings& typed) {
  try {
    const int status = dispatch(typed);
    flush_results();
    return status;
  } catch (const Error& error) {
    tell(error.what());
    return error.kind() == ErrorKind::bad_input || error.kind() == ErrorKind::not_found ? 2 : 1;
  } catch (const std::exception& error) {
    tell(error.what());
    return 1;
  }
}

}  // namespace jobctl::cli
