#include "providers/runner/attempt.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "common/base/error.hpp"
#include "common/base/units.hpp"
#include "providers/runner/failure_reason.hpp"
#include "providers/runner/job_log.hpp"
#include "providers/runner/keeper.hpp"
#include "providers/runner/launch_files.hpp"
#include "providers/runner/oom_kills.hpp"
#include "providers/runner/process_tree.hpp"
#include "providers/runner/streams.hpp"
#include "providers/runner/watcher.hpp"
#include "providers/runner/workspace.hpp"

namespace jobctl::runner {
namespace {

using record::Ended;
using record::Outcome;

// How long a result waits for a probe that is still busy.
constexpr Seconds probe_patience{3};
constexpr Seconds probe_patience_when_stopped{0.5};
// A shorter job is cheaper to repeat after a power loss than to wait for the disk each time.
constexpr Seconds worth_syncing{1};

constexpr std::string_view runner_killed = "the runner was killed";

// The outer process. Its main thread only waits and copies; whatever can be slow is a Task.
class Attempt {
 public:
  Attempt(record::AttemptFolder folder, EventLog& events, Signals& signals,
          std::optional<Arrival> arrival)
      : folder_(std::move(folder)),
        events_(events),
        signals_(signals),
        arrival_(std::move(arrival)) {}

  // False if the result could not be written.
  bool run() {
    Ended result;
    try {
      result = prepare() ? run_from_setup() : stopped_in_preparation();
    } catch (const std::exception& error) {
      result = give_up(error);
    }
    const bool sync = !arrival_ && result.duration > worth_syncing;
    if (sync) {
      sync_output();
    }
    const bool written = events_.end(std::move(result));
    if (sync) {
      events_.sync();
    }
    if (keeper_) {
      keeper_->dismiss();
    }
    if (probe_stuck_) {
      Descendants(::getpid()).kill();
    }
    return written;
  }

 private:
  bool cancelled() const { return ::access(folder_.cancel_request().c_str(), F_OK) == 0; }

  Ended stopped(std::string_view reason = "the runner was told to stop, as at a shutdown") const {
    return cancelled() ? Ended{.outcome = Outcome::cancelled, .reason = "cancelled"}
                       : Ended{.outcome = Outcome::interrupted, .reason = std::string(reason)};
  }

  // False if it was stopped.
  bool prepare() {
    if (cancelled()) {
      return false;
    }
    become_subreaper();
    Pipe output = make_pipe();
    output_ = std::move(output.read_end);
    keeper_.emplace(signals_, output.write_end, [this] { end_for_dead_outer(); });
    output.write_end.close();

    launch_ = read_launch(folder_);
    values_ = arrival_ ? arrival_->values : read_private_values(launch_);
    events_.hide(all_secrets(values_));
    ::umask(launch_.umask & 077U);
    return take_step([this] {
      if (arrival_) {
        arrival_->fetch();
      }
      workspace_.emplace(launch_, values_, folder_, events_);
      if (!workspace_->setup_order()) {
        finish_preparation(Seconds(0));
      }
    });
  }

  void finish_preparation(Seconds setup_time) {
    workspace_->finish(launch_, setup_time);
    if (arrival_) {
      arrival_->before_command();
    }
  }

  // False if it was stopped.
  bool take_step(std::function<void()> step) {
    preparing_.emplace(std::move(step));
    while (!has_input(preparing_->fd())) {
      if (signals_.stop_requested() || !keeper_->read_reports()) {
        return false;
      }
      wait_for_input({preparing_->fd(), signals_.fd(), keeper_->fd()}, never);
    }
    preparing_->get();
    return !signals_.stop_requested() && !cancelled();
  }

  Ended run_from_setup() {
    log_.emplace(std::move(output_), folder_.log(), values_.masked, events_);
    if (!workspace_->setup_order()) {
      return run_job();
    }
    const auto start = SteadyClock::now();
    const OomKills oom_kills;
    keeper_->start(*workspace_->setup_order());
    const KeeperReport& report = keeper_->report();
    while (!report.end && !report.setup_succeeded && follow_keeper(-1, never)) {
    }
    if (report.setup_succeeded &&
        take_step([this, start] { finish_preparation(SteadyClock::now() - start); })) {
      log_->begin_command();
      return run_job();
    }
    kill_everything();
    log_->finish();
    return report.end ? judge_setup(*report.end, oom_kills) : stopped_in_preparation();
  }

  Ended judge_setup(const JobEnd& end, const OomKills& oom_kills) {
    Ended result = judge(end, oom_kills);
    if (result.outcome == Outcome::failed) {
      result.reason = "setup failed: " + result.reason;
      result.exit_code = end.exit_code;
    } else if (result.outcome == Outcome::timed_out) {
      result.reason += ", still in setup";
    }
    return result;
  }

  // Runs in the keeper.
  void end_for_dead_outer() {
    if (!record::read_result(folder_.events())) {
      prune_workspace(folder_);
      events_.end(stopped(runner_killed));
    }
  }

  Ended stopped_in_preparation() {
    abandon_workspace(folder_);
    return signals_.stop_requested() ? stopped() : stopped(runner_killed);
  }

  Ended give_up(const std::exception& error) {
    kill_everything();
    if (!prepared_) {
      abandon_workspace(folder_);
    }
    return {.outcome = Outcome::failed,
            .reason = fmt::format("{}: {}", prepared_ ? "the runner failed" : "not started",
                                  error.what())};
  }

  void kill_everything() {
    if (keeper_) {
      keeper_->dismiss();
    }
    kill_own_descendants([](pid_t, int) {});
  }

  Ended run_job() {
    prepared_ = true;
    streams_.emplace(folder_, workspace_->shared_folders(), keeper_->pid(), events_);
    watcher_.emplace(
        workspace_->observed(), workspace_->places(launch_),
        VariableRecord(launch_.env, workspace_->order().env, workspace_->observed().copy, events_),
        events_);
    const OomKills oom_kills;
    keeper_->start(workspace_->order());
    watcher_->start(keeper_->pid());

    const std::optional<JobEnd> end = follow_job();
    if (!end) {
      kill_everything();
    }
    log_->finish();
    Ended result = end ? judge(*end, oom_kills) : stopped(runner_killed);
    collect(result.outcome == Outcome::failed);
    result.usage = watcher_->usage();
    if (end) {
      result.exit_code = end->exit_code;
      result.duration = end->duration;
      result.usage["cpu_seconds"] = end->cpu_time;
      result.usage["peak_process_memory_bytes"] = end->peak_memory_bytes;
      warn_of_leftovers(end->leftovers);
    }
    return result;
  }

  // Empty if the keeper was killed.
  std::optional<JobEnd> follow_job() {
    const KeeperReport& report = keeper_->report();
    bool announced = false;
    bool keeper_alive = true;
    while (keeper_alive && !report.end) {
      keeper_alive = follow_keeper(streams_->fd(), streams_->deadline());
      if (report.command && !std::exchange(announced, true)) {
        events_.append(record::Started{*report.command});
        streams_->note_process(*report.command);
      }
      streams_->update();
    }
    return report.end;
  }

  // Waits for news, also on `other`, and takes it in. False if the keeper is dead.
  bool follow_keeper(int other, SteadyClock::time_point deadline) {
    wait_for_input({signals_.fd(), keeper_->fd(), log_->fd(), other}, deadline);
    if (signals_.stop_requested() && !std::exchange(stopping_, true)) {
      keeper_->stop_job();
    }
    const bool alive = keeper_->read_reports();
    log_->copy_available();
    return alive;
  }

  Ended judge(const JobEnd& end, const OomKills& oom_kills) {
    // At a shutdown the job may get its TERM before the keeper does.
    if (end.cause == EndCause::stop_signal ||
        (end.cause == EndCause::by_itself && end.exit_code == 128 + SIGTERM &&
         signals_.stop_requested())) {
      return stopped();
    }
    if (end.cause == EndCause::timeout) {
      return {.outcome = Outcome::timed_out,
              .reason = "timed out after " + format_duration(*launch_.timeout)};
    }
    if (end.cause == EndCause::could_not_start) {
      return {.outcome = Outcome::failed, .reason = end.start_failure};
    }
    if (end.exit_code == 0) {
      return {.outcome = Outcome::succeeded};
    }
    const std::string tail = events_.without_secrets(log_->tail());
    const std::string reason = failure_reason({.exit_code = *end.exit_code,
                                               .signal = end.signal,
                                               .oom_killed = oom_kills.happened_since_creation(),
                                               .log_tail = tail});
    return {.outcome = Outcome::failed,
            .reason = reason + workspace_->missing_file_hint(launch_, tail)};
  }

  // A fault here must not replace the job's own outcome.
  void collect(bool job_failed) {
    probe_stuck_ = !watcher_->finish(
        signals_.stop_requested() ? probe_patience_when_stopped : probe_patience, job_failed);
    try {
      workspace_->tidy();
      streams_->finish();
      if (!probe_stuck_) {
        watcher_->record_configuration();
      }
    } catch (const std::exception& error) {
      events_.warn("record-incomplete", error.what());
    }
  }

  void warn_of_leftovers(const Strings& names) {
    if (!names.empty()) {
      events_.warn("leftover-processes",
                   fmt::format("still running after the command, and ended: {}; make the command "
                               "wait for what it starts",
                               some_of(names)));
    }
  }

  void sync_output() {
    log_->sync();
    streams_->sync();
    if (const Fd metrics =
            try_open(folder_.stream(record::metrics_stream), O_RDONLY | O_NONBLOCK)) {
      ::fdatasync(metrics.get());
    }
  }

  record::AttemptFolder folder_;
  EventLog& events_;
  Signals& signals_;
  std::optional<Arrival> arrival_;
  Fd output_;
  std::optional<Keeper> keeper_;
  record::Launch launch_;
  record::PrivateValues values_;
  std::optional<Task> preparing_;
  std::optional<Workspace> workspace_;
  std::optional<JobLog> log_;
  std::optional<Streams> streams_;
  std::optional<Watcher> watcher_;
  bool prepared_ = false;
  bool stopping_ = false;
  bool probe_stuck_ = false;
};

}  // namespace

void run_attempt(const record::AttemptFolder& folder) {
  EventLog events(folder.events());
  Signals signals;  // before the claim, which invites them
  if (events.claim()) {
    Attempt attempt(folder, events, signals, std::nullopt);
    ::_exit(attempt.run() ? 0 : 1);
  }
}

void run_arrived_attempt(const record::AttemptFolder& folder, EventLog& events, Signals& signals,
                         Arrival arrival) {
  Attempt attempt(folder, events, signals, std::move(arrival));
  ::_exit(attempt.run() ? 0 : 1);
}

}  // namespace jobctl::runner
