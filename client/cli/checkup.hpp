#pragma once

#include <string>
#include <vector>

#include "config/settings.hpp"

// The checks of `jobctl doctor` that need no daemon.
namespace jobctl::cli {

enum class Health { ok, note, fix };

struct Check {
  std::string subject;
  Health health = Health::ok;
  std::string message;  // with the remedy, unless it is ok
};
using Checks = std::vector<Check>;

void check_programs(const config::Settings& settings, Checks& checks);
// `subject` is "home" or "runs_dir". The folder need not exist yet.
void check_folder(const std::string& subject, const fs::path& folder, Checks& checks);
void check_system(Checks& checks);

}  // namespace jobctl::cli
