#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "scheduler/core/ledger.hpp"
#include "scheduler/core/run.hpp"

namespace jobctl::core {

// What the scheduler wants done. `changed` must be durable, in one transaction, before the rest
// is acted on: that is what keeps an attempt from being started twice or forgotten.
struct Actions {
  std::vector<Run> changed;
  Strings launch;  // ids of runs whose present attempt is to start
  Strings cancel;  // ids of runs whose present attempt is to end
};

struct AttemptEnd {
  State state = State::lost;  // succeeded, failed, cancelled or lost
  std::optional<int> exit_code;
  std::string reason;
  std::optional<Timestamp> time;  // it may be long past, if no daemon was running
  bool preempted = false;
  bool refused = false;  // by its provider, which would refuse a retry too
  bool saved_checkpoint = false;
};

// Queueing, placement and retries, with no I/O and no clock: tell it what happened, then call
// `decide`. It holds unfinished runs only, and ignores events about any other.
class Scheduler {
 public:
  // Empty for a provider that has been removed.
  void set_capacity(const std::string& provider, std::optional<Capacity> capacity);
  void set_queue_paused(bool paused) { queue_paused_ = paused; }

  // It may be under way already, as an imported one is.
  void submit(Run run);
  // Takes back a stored run. One that was under way is launched again, which providers must
  // recognise as a repeat.
  void restore(Run run);
  void cancel(const std::string& id);
  void stop(const std::string& id, const std::string& reason);
  void set_priority(const std::string& id, int priority);
  void set_paused(const std::string& id, bool paused);

  void attempt_started(const std::string& id);
  void attempt_ended(const std::string& id, const AttemptEnd& end, Timestamp now);
  // The provider found its room taken and ran nothing, so the attempt does not count.
  void attempt_withdrawn(const std::string& id);

  Actions decide(Timestamp now);

  // When `decide` should be called even if nothing happens.
  std::optional<Timestamp> next_deadline() const;
  // The providers at which a run waits for a change that only a new look can show.
  const std::set<std::string>& awaited_providers() const { return awaited_providers_; }

  // How many runs with this demand would start now, if none waited; at most `most`.
  int room_for(const Demand& demand, int most) const;

  const Run* find(const std::string& id) const;
  const Ledger* ledger(const std::string& provider) const;
  bool queue_paused() const { return queue_paused_; }
  // As of the last `decide`.
  std::string why_waiting(const Run& run, Timestamp now) const;

 private:
  using Turn = std::tuple<int64_t, int64_t, Run*>;  // negated priority, order

  // Runs with equal demands stand in one line. If its first does not fit, none does, so a pass
  // costs as much with ten thousand waiting runs as with one.
  struct Line {
    std::set<Turn> turns;
    std::string why_waiting;
  };

  Run& admit(Run run);
  void enter_queue(Run& run);
  void leave_queue(Run& run);
  void edit(const std::string& id, const std::function<void(Run&)>& change);
  Run* active_run(const std::string& id);
  void take_preemption(Run& run, const AttemptEnd& end);
  void take_refusal(Run& run, const AttemptEnd& end);
  void queue_again(const Run& ended, const AttemptEnd& end,
                   const std::function<void(Run&)>& change);
  void finish(Run& run, State state, std::string reason);
  void finish_one(Run& run, State state, std::string reason, Strings& doomed);

  void release_retries(Timestamp now);
  void dispatch();
  struct Pass;
  bool try_start(Run& run, Pass& pass);
  std::string hold_place(const Run& run, Pass& pass);

  std::unordered_map<std::string, Run> runs_;
  std::map<Demand, Line> lines_;
  std::set<std::pair<Timestamp, std::string>> retries_;
  std::unordered_map<std::string, Strings> followers_;
  std::map<std::string, Ledger> ledgers_;
  bool queue_paused_ = false;
  std::set<std::string> awaited_providers_;

  std::set<std::string> changed_;
  Actions pending_;
};

}  // namespace jobctl::core
