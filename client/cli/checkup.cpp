#include "client/cli/checkup.hpp"

#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <set>

#include "common/base/process.hpp"
#include "common/base/units.hpp"
#include "common/base/version.hpp"
#include "common/fingerprint/mounts.hpp"
#include "common/fingerprint/network_home.hpp"

namespace jobctl::cli {
namespace {

Check check_program(const std::string& name, Health if_broken, std::string_view needed_for) {
  const fs::path program = own_program_folder() / name;
  const auto broken = [&](std::string_view how) {
    return Check{
        name, if_broken,
        fmt::format("{} {}, and {}; install jobctl again", program.native(), how, needed_for)};
  };
  if (::access(program.c_str(), X_OK) != 0) {
    return broken("is missing");
  }
  const Captured answer = run_and_capture({.argv = {program, "--version"}}, Seconds(20));
  if (!answer.succeeded()) {
    return broken(
        fmt::format("does not start ({})", answer.timed_out ? "it hangs" : trim(answer.errors)));
  }
  if (!contains(answer.output, version())) {
    return broken(fmt::format("is not of version {}", version()));
  }
  return {name, Health::ok, program};
}

Check check_search_path() {
  const fs::path own = own_program_folder() / "jobctl";
  const auto found = find_program("jobctl", own_variable("PATH"));
  if (std::error_code error; found && fs::equivalent(*found, own, error)) {
    return {"PATH", Health::ok, "it leads to this jobctl"};
  }
  return {"PATH", Health::note,
          fmt::format("{}; put {} first on it",
                      found ? "it leads to another jobctl, " + found->native() : "it has no jobctl",
                      own_program_folder().native())};
}

// access() says yes to root even below /proc, so it is tried.
bool takes_new_folders(const fs::path& folder) {
  std::string trial = folder / ".jobctl-doctor-XXXXXX";
  if (::mkdtemp(trial.data()) == nullptr) {
    return errno == ENOSPC || errno == EDQUOT;  // a full disk is another finding
  }
  ::rmdir(trial.c_str());
  return true;
}

// Of the file, or its drop-ins; the last one counts.
bool logout_kills_processes() {
  std::set<fs::path> files{"/etc/systemd/logind.conf"};  // sorts before its drop-ins
  std::error_code none;
  for (const auto& entry : fs::directory_iterator("/etc/systemd/logind.conf.d", none)) {
    files.insert(entry.path());
  }
  bool kills = false;
  for (const fs::path& file : files) {
    const std::string text = try_read_file(file).value_or("");
    for (const std::string_view line : split(text, '\n')) {
      if (const std::string setting = to_lower(replace_all(trim(line), " ", ""));
          setting.starts_with("killuserprocesses=")) {
        kills = setting.ends_with("=yes") || setting.ends_with("=true") || setting.ends_with("=1");
      }
    }
  }
  return kills;
}

}  // namespace

void check_programs(const config::Settings& settings, Checks& checks) {
  checks.push_back(check_program("jobctld", Health::fix, "nothing works without it"));
  checks.push_back(check_program("jobctl-runner", Health::fix, "no job starts without it"));
  checks.push_back(check_program("jobctl-train", Health::note, "`jobctl probe` needs it"));
  for (const auto& [name, provider] : settings.providers) {
    const std::string plugin = "jobctl-provider-" + provider.type;
    if (provider.type != config::local_provider &&
        !find_program(plugin, own_program_folder().native() + ":" + own_variable("PATH"))) {
      checks.push_back(
          {name, Health::fix,
           fmt::format("there is no {} beside jobctl or on PATH; check its `type` in the settings",
                       plugin)});
    }
  }
  checks.push_back(check_search_path());
}

void check_folder(const std::string& subject, const fs::path& folder, Checks& checks) {
  const std::string way_out = subject == "home" ? "set JOBCTL_HOME to" : "set runs_dir to";
  std::error_code error;
  fs::path existing = folder;
  while (!fs::exists(existing, error) && existing.has_relative_path()) {
    existing = existing.parent_path();
  }
  struct statvfs disk{};
  if (!fs::is_directory(existing, error) || !takes_new_folders(existing) ||
      ::statvfs(existing.c_str(), &disk) != 0) {
    checks.push_back({subject, Health::fix,
                      fmt::format("{} is not a folder that you can write to; {} one that is",
                                  existing.native(), way_out)});
    return;
  }
  const std::string type =
      fingerprint::filesystem_type(fingerprint::read_mounts("/"), fs::canonical(existing, error));
  checks.push_back(
      {subject, Health::ok,
       fmt::format("{}, on {} with {} free", folder.native(), type.empty() ? "a disk" : type,
                   format_size(disk.f_bavail * disk.f_frsize))});
  if (const std::string risk = subject == "home" ? fingerprint::network_home_warning(folder) : "";
      !risk.empty()) {
    checks.push_back({subject, Health::note, risk});
  }
  if (type == "tmpfs" || type == "ramfs") {
    checks.push_back(
        {subject, Health::note,
         fmt::format("it is in memory, so a reboot loses all runs; {} a folder on a disk",
                     way_out)});
  }
  if ((disk.f_flag & ST_NOEXEC) != 0) {
    checks.push_back(
        {subject, Health::note,
         "it is mounted noexec, so a job cannot start a program of its project as ./NAME; set "
         "runs_dir to a folder elsewhere"});
  }
}

void check_system(Checks& checks) {
  constexpr rlim_t fewest_files = 4096;
  constexpr int64_t fewest_watches = 8192;
  if (const Fd own(static_cast<int>(::syscall(SYS_pidfd_open, ::getpid(), 0))); !own) {
    checks.push_back({"kernel", Health::note,
                      "it has no pidfd_open, or a sandbox forbids it, so the ends of jobs are "
                      "polled for; Linux 5.3 has it"});
  }
  if (rlimit files{}; ::getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_max < fewest_files) {
    checks.push_back({"limits", Health::note,
                      fmt::format("at most {} files may be open, which limits how many jobs and "
                                  "waiting commands there can "
                                  "be at once; raise `nofile` in /etc/security/limits.conf",
                                  files.rlim_max)});
  }
  if (const auto watches =
          parse_integer(trim(try_read_file("/proc/sys/fs/inotify/max_user_watches").value_or("")));
      watches && *watches < fewest_watches) {
    checks.push_back(
        {"limits", Health::note,
         fmt::format("fs.inotify.max_user_watches is only {}; raise it with sysctl", *watches)});
  }
  if (std::error_code error;
      logout_kills_processes() &&
      !fs::exists(fs::path("/var/lib/systemd/linger") / own_variable("USER"), error)) {
    checks.push_back({"logout", Health::note,
                      "systemd ends your jobs when you log out; run `loginctl enable-linger` and "
                      "`systemctl --user "
                      "enable --now jobctl`"});
  }
}

}  // namespace jobctl::cli
