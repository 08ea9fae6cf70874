#include "providers/host/host.hpp"

#include "common/base/on_exit.hpp"
#include "common/base/units.hpp"
#include "providers/plugin/plugin.hpp"

namespace jobctl::host {
namespace {

constexpr std::string_view store_library =
#include "store.inc"
    ;

// sshd allows ten sessions on a connection, which the user and a second plugin may share with us.
constexpr int most_shells = 4;
// Long transfers must not hold up a poll or a cancel.
constexpr int most_transfers = most_shells - 1;
constexpr Seconds idle_life{30};

}  // namespace

Host::Host(const Place& place, Strings variables, std::string_view library)
    : place_(place),
      library_(
          fmt::format("{}\nsettle_in {}\n{}", store_library, Shell::quote(place.dir), library)),
      login_(place, std::move(variables)),
      closer_([this](const std::stop_token& stop) { close_idle_shells(stop); }) {}

Captured Host::run(const Call& call) {
  const bool is_transfer = call.input || call.output;
  std::unique_ptr<Shell> sound;
  std::unique_ptr<Shell> shell = take(is_transfer);
  const OnExit seat([&] { give_back(std::move(sound), is_transfer); });
  if (!shell || !shell->can_run_more()) {
    shell = login_.open(library_);
  }
  try {
    Captured result = shell->run(call);
    sound = shell->can_run_more() ? std::move(shell) : nullptr;
    return result;
  } catch (const Hangup& hangup) {
    const std::string_view said = trim(hangup.what()).substr(0, 300);
    throw providers::Outage(
        hangup.is_silent()
            ? fmt::format("{} gave no answer for {}", place_.name(), format_duration(call.patience))
            : fmt::format("the connection to {} was lost{}{}", place_.name(),
                          said.empty() ? "" : ": ", said));
  }
}

std::string Host::output_of(Strings words) {
  Captured result = run({.words = std::move(words)});
  if (!result.succeeded()) {
    throw refusal(result);
  }
  return std::move(result.output);
}

Error Host::refusal(const Captured& result) const {
  return failure("on {}: {}", place_.name(),
                 result.errors.empty() ? fmt::format("a command failed with {}", result.status)
                                       : replace_all(result.errors.substr(0, 1000), "\n", "; "));
}

std::unique_ptr<Shell> Host::take(bool is_transfer) {
  std::unique_lock lock(mutex_);
  while (in_use_ == most_shells || (is_transfer && transfers_ == most_transfers)) {
    changed_.wait_for(lock, std::chrono::milliseconds(200));
    plugin::report_progress();
  }
  ++in_use_;
  transfers_ += is_transfer ? 1 : 0;
  if (idle_.empty()) {
    return nullptr;
  }
  std::unique_ptr<Shell> shell = std::move(idle_.back().shell);
  idle_.pop_back();
  return shell;
}

void Host::give_back(std::unique_ptr<Shell> shell, bool is_transfer) {
  const std::scoped_lock lock(mutex_);
  --in_use_;
  transfers_ -= is_transfer ? 1 : 0;
  if (shell) {
    idle_.push_back({std::move(shell), deadline_after(idle_life)});
  }
  changed_.notify_all();
}

void Host::close_idle_shells(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return !idle_.empty(); }) && !stop.stop_requested()) {
    const auto first_due = idle_.front().until;
    changed_.wait_until(lock, stop, first_due, [] { return false; });
    std::erase_if(idle_, [](const Idle& idle) { return idle.until <= SteadyClock::now(); });
  }
}

}  // namespace jobctl::host
