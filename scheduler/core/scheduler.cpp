#include "scheduler/core/scheduler.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/core.h>

#include "common/base/units.hpp"

namespace jobctl::core {
namespace {

constexpr Seconds longest_back_off{300};
constexpr int most_fruitless_preemptions = 3;

Seconds back_off(int failed_attempts) {
  return std::min(Seconds(std::ldexp(1.0, failed_attempts - 1)), longest_back_off);
}

}  // namespace

void Scheduler::set_capacity(const std::string& provider, std::optional<Capacity> capacity) {
  // The ledger stays, since runs may still be under way there.
  ledgers_[provider].capacity = std::move(capacity).value_or(
      Capacity{.unavailable = fmt::format("the settings have no provider '{}'", provider)});
}

Run& Scheduler::admit(Run run) {
  const std::string id = run.id;
  Run& admitted = runs_[id] = std::move(run);
  for (const std::string& leader : admitted.after) {
    followers_[leader].push_back(id);
  }
  for (const std::string& provider : admitted.demand.providers) {
    if (!ledgers_.contains(provider)) {
      set_capacity(provider, std::nullopt);
    }
  }
  enter_queue(admitted);
  return admitted;
}

void Scheduler::submit(Run run) {
  changed_.insert(run.id);
  restore(std::move(run));
}

void Scheduler::restore(Run run) {
  const Run& restored = admit(std::move(run));
  if (restored.state == State::queued) {
    return;
  }
  ledgers_[restored.placement.provider].book(restored.demand, restored.placement.cards);
  pending_.launch.push_back(restored.id);
  if (restored.cancelling) {
    pending_.cancel.push_back(restored.id);
  }
}

void Scheduler::enter_queue(Run& run) {
  if (run.state != State::queued || run.paused || !run.after.empty()) {
    return;
  }
  if (run.retry_at) {
    retries_.emplace(*run.retry_at, run.id);
  } else {
    lines_[run.demand].turns.emplace(-int64_t{run.priority}, run.order, &run);
  }
}

void Scheduler::leave_queue(Run& run) {
  if (run.retry_at) {
    retries_.erase({*run.retry_at, run.id});
  } else if (const auto line = lines_.find(run.demand); line != lines_.end()) {
    line->second.turns.erase({-int64_t{run.priority}, run.order, &run});
    if (line->second.turns.empty()) {
      lines_.erase(line);
    }
  }
}

void Scheduler::edit(const std::string& id, const std::function<void(Run&)>& change) {
  if (const auto found = runs_.find(id); found != runs_.end()) {
    leave_queue(found->second);
    change(found->second);
    enter_queue(found->second);
    changed_.insert(id);
  }
}

Run* Scheduler::active_run(const std::string& id) {
  const auto found = runs_.find(id);
  return found == runs_.end() || found->second.state == State::queued ? nullptr : &found->second;
}

void Scheduler::cancel(const std::string& id) {
  if (active_run(id)) {
    edit(id, [](Run& run) { run.cancelling = true; });
    pending_.cancel.push_back(id);
  } else if (const auto found = runs_.find(id); found != runs_.end()) {
    finish(found->second, State::cancelled, "cancelled while queued");
  }
}

void Scheduler::stop(const std::string& id, const std::string& reason) {
  edit(id, [&](Run& run) { run.why_stopped = run.cancelling ? run.why_stopped : reason; });
  cancel(id);
}

void Scheduler::set_priority(const std::string& id, int priority) {
  edit(id, [&](Run& run) { run.priority = priority; });
}

void Scheduler::set_paused(const std::string& id, bool paused) {
  edit(id, [&](Run& run) { run.paused = paused; });
}

void Scheduler::attempt_started(const std::string& id) {
  if (const Run* active = active_run(id); active && active->state == State::starting) {
    edit(id, [](Run& run) { run.state = State::running; });
  }
}

void Scheduler::attempt_ended(const std::string& id, const AttemptEnd& end, Timestamp now) {
  Run* const ended = active_run(id);
  if (!ended) {
    return;
  }
  ledgers_[ended->placement.provider].release(ended->demand, ended->placement.cards);
  ended->exit_code = end.exit_code;
  ended->ended_at = end.time;
  if (end.saved_checkpoint) {
    ended->fruitless_preemptions = 0;
  }
  const bool went_wrong = end.state == State::failed || end.state == State::lost;
  if (went_wrong && ended->cancelling) {
    finish(*ended, State::cancelled, "cancelled");
  } else if (went_wrong && end.preempted) {
    take_preemption(*ended, end);
  } else if (went_wrong && end.refused) {
    take_refusal(*ended, end);
  } else if (!went_wrong || ended->counted_attempts() > ended->retries) {
    finish(*ended, end.state, end.reason);
  } else {
    queue_again(*ended, end,
                [&](Run& run) { run.retry_at = now + back_off(run.counted_attempts()); });
  }
}

void Scheduler::take_preemption(Run& run, const AttemptEnd& end) {
  if (!end.saved_checkpoint && ++run.fruitless_preemptions >= most_fruitless_preemptions) {
    finish(run, State::failed,
           fmt::format("preempted {} times with no new checkpoint; save one more often, or run it "
                       "without `spot`",
                       most_fruitless_preemptions));
  } else {
    queue_again(run, end, [](Run& again) { ++again.free_attempts; });
  }
}

void Scheduler::take_refusal(Run& run, const AttemptEnd& end) {
  Strings others = run.demand.providers;
  std::erase(others, run.placement.provider);
  if (others.empty()) {
    finish(run, State::failed, end.reason);
    return;
  }
  queue_again(run, end, [&](Run& again) {
    ++again.free_attempts;
    again.demand.providers = std::move(others);
  });
}

void Scheduler::queue_again(const Run& ended, const AttemptEnd& end,
                            const std::function<void(Run&)>& change) {
  edit(ended.id, [&](Run& run) {
    run.state = State::queued;
    run.reason = end.reason;
    run.ended_at.reset();
    change(run);
  });
}

void Scheduler::attempt_withdrawn(const std::string& id) {
  Run* const withdrawn = active_run(id);
  if (!withdrawn) {
    return;
  }
  ledgers_[withdrawn->placement.provider].release(withdrawn->demand, withdrawn->placement.cards);
  edit(id, [](Run& run) {
    run.state = State::queued;
    run.placement = {};
    --run.attempt;
  });
  if (withdrawn->cancelling) {
    cancel(id);
  }
}

// A loop and not recursion, since a batch can chain many thousands of runs.
void Scheduler::finish(Run& run, State state, std::string reason) {
  if (state == State::cancelled && !run.why_stopped.empty()) {
    state = State::stopped;
    reason = run.why_stopped;
  }
  const std::string cause =
      fmt::format("it was to run after {}, which {}", run.id,
                  state == State::failed ? "failed" : "was " + name_of(state));
  Strings doomed;
  finish_one(run, state, std::move(reason), doomed);
  while (!doomed.empty()) {
    const auto follower = runs_.find(doomed.back());
    doomed.pop_back();
    if (follower != runs_.end()) {
      finish_one(follower->second, State::cancelled, cause, doomed);
    }
  }
}

void Scheduler::finish_one(Run& run, State state, std::string reason, Strings& doomed) {
  leave_queue(run);
  run.state = state;
  run.reason = std::move(reason);
  const std::string id = run.id;
  pending_.changed.push_back(std::move(run));
  changed_.erase(id);
  runs_.erase(id);

  const auto followers = followers_.extract(id);
  if (followers.empty()) {
    return;
  }
  for (const std::string& follower : followers.mapped()) {
    if (state == State::succeeded) {
      edit(follower, [&](Run& waiting) { std::erase(waiting.after, id); });
    } else {
      doomed.push_back(follower);
    }
  }
}

void Scheduler::release_retries(Timestamp now) {
  // A deadline further off than any back-off means that the clock has been set back.
  while (!retries_.empty()) {
    const bool clock_jumped = retries_.rbegin()->first > now + longest_back_off;
    const auto [due, id] = clock_jumped ? *retries_.rbegin() : *retries_.begin();
    if (!clock_jumped && due > now) {
      break;
    }
    edit(id, [](Run& run) { run.retry_at.reset(); });
  }
}

Actions Scheduler::decide(Timestamp now) {
  release_retries(now);
  dispatch();
  for (const std::string& id : std::exchange(changed_, {})) {
    pending_.changed.push_back(runs_.at(id));
  }
  return std::exchange(pending_, {});
}

std::optional<Timestamp> Scheduler::next_deadline() const {
  return retries_.empty() ? std::nullopt : std::optional(retries_.begin()->first);
}

const Run* Scheduler::find(const std::string& id) const {
  const auto found = runs_.find(id);
  return found == runs_.end() ? nullptr : &found->second;
}

const Ledger* Scheduler::ledger(const std::string& provider) const {
  const auto found = ledgers_.find(provider);
  return found == ledgers_.end() ? nullptr : &found->second;
}

std::string Scheduler::why_waiting(const Run& run, Timestamp now) const {
  if (run.paused) {
    return fmt::format("paused; `jobctl resume {}` lets it start", run.id);
  }
  if (!run.after.empty()) {
    return fmt::format("waiting for {} to succeed first", join(run.after, ", "));
  }
  if (queue_paused_) {
    return "the queue is paused; `jobctl resume` starts it again";
  }
  if (run.retry_at) {
    return fmt::format("retry {} of {} in {}, after: {}", run.counted_attempts(), run.retries,
                       format_duration(*run.retry_at - now), run.reason);
  }
  const auto line = lines_.find(run.demand);
  const std::string why = line == lines_.end() ? "" : line->second.why_waiting;
  return run.free_attempts == 0 || run.reason.empty()
             ? why
             : fmt::format("{}, after: {}", why, run.reason);
}

}  // namespace jobctl::core
