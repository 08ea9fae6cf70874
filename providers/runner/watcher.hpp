#pragma once

#include <sys/types.h>

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "common/base/json.hpp"
#include "common/fingerprint/observer.hpp"
#include "providers/runner/event_log.hpp"
#include "providers/runner/hydra_search.hpp"
#include "providers/runner/undeclared_data.hpp"
#include "providers/runner/variable_record.hpp"
#include "providers/runner/waiting.hpp"

namespace jobctl::runner {

// Records the fingerprint, the samples and unused GPUs, on threads of its own: any probe may hang.
// Like a Task, it must last until the process exits.
class Watcher {
 public:
  // Make it just before the job starts, and call `start` just after.
  Watcher(fingerprint::ObservedJob job, JobPlaces places, VariableRecord variables,
          EventLog& events);
  void start(pid_t keeper);

  // After the job. Waits up to `patience` for the probes; false if one is still busy.
  bool finish(Seconds patience, bool job_failed);
  // Only if `finish` gave true. It is quickest once the working copy is pruned.
  void record_configuration();
  Json usage();

 private:
  Seconds age() const { return SteadyClock::now() - start_; }
  void record_host();
  void watch(pid_t keeper);
  void record_changes();
  void add_if_changed(Json& sections, const char* name, Json section);
  // Returns whether every card is known to be used.
  bool note_findings();
  void judge_gpus(std::string_view when);

  fingerprint::ObservedJob job_;
  JobPlaces places_;
  VariableRecord variables_;
  EventLog& events_;
  fingerprint::Observer observer_;
  UndeclaredData undeclared_{places_, job_.variables, events_};
  HydraSearch hydra_{places_, events_};
  bool uses_hydra_ = false;
  Json recorded_ = Json::object();  // the sections of those two
  SteadyClock::time_point start_ = SteadyClock::now();
  Pipe job_running_ = make_pipe();  // closed when it has ended
  std::optional<Task> watching_;
  std::optional<Task> asking_for_gpus_;

  std::mutex mutex_;  // for those below; never held during a probe
  Json usage_ = Json::object();
  std::map<std::string, fingerprint::GpuUsed> gpus_used_;
  std::string gpu_warning_;
};

}  // namespace jobctl::runner
