#pragma once

#include "client/cli/command.hpp"

namespace jobctl::cli {

// Runs a command line, without the program's name, and returns the exit status.
int run_command_line(const Strings& typed);

std::vector<Subcommand> all_subcommands();

Subcommand submit_command();
Subcommand rerun_command();
Subcommand import_command();
Subcommand sweep_command();

Subcommand list_command();
Subcommand show_command();
Subcommand logs_command();
Subcommand metrics_command();
Subcommand fetch_command();

Subcommand rank_command();
Subcommand diff_command();
Subcommand explain_command();
Subcommand fingerprint_command();

Subcommand wait_command();
Subcommand cancel_command();
Subcommand priority_command();
Subcommand pause_command();
Subcommand resume_command();

Subcommand rm_command();
Subcommand gc_command();
Subcommand pin_command();
Subcommand unpin_command();

Subcommand dashboard_command();
Subcommand probe_command();
Subcommand providers_command();
Subcommand daemon_command();
Subcommand doctor_command();
Subcommand completion_command();

}  // namespace jobctl::cli
