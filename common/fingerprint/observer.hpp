#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/base/files.hpp"
#include "common/base/json_fwd.hpp"
#include "common/base/text.hpp"
#include "common/fingerprint/python_hook.hpp"

namespace jobctl::fingerprint {

struct ObservedJob {
  Strings gpus;              // UUIDs of the assigned cards
  std::string search_path;   // the job's PATH, for nvidia-smi
  fs::path report_file;      // the Python hook's; empty when it is off
  WorkingCopy copy;          // paths in the copy are recorded as the project's
  fs::path cache_dir;        // remembers which package owns which library, which is slow to find
  fs::path root = "/";       // /proc, /sys, /dev and /var are below it
  std::string gpus_unknown;  // why `gpus` is empty, if the job has cards that could not be listed
  Environment variables;     // those that the command starts with
  int nodes = 1;
};

enum class GpuUsed { yes, no, unknown };

// Watches one job from outside; make it just before the job starts. `pids` are all the job's live
// processes. Nothing throws. For one thread at a time.
class Observer {
 public:
  explicit Observer(ObservedJob job);
  ~Observer();

  // Learns which Python runs and which libraries are mapped. Cheap and never runs a program: call
  // it 10 ms after the start, then at growing intervals.
  void look(const std::vector<pid_t>& pids);
  // A look, and the values since the last sample. Call it every few seconds, and not from a thread
  // that must stay responsive: with assigned cards it waits for nvidia-smi.
  Json sample(const std::vector<pid_t>& pids);

  // Those of `python`, `packages`, `imported`, `frameworks`, `libraries` and `workers` that differ
  // from what earlier calls returned: all the first time, and an empty object if none does. Reads
  // the hook's report, so call it once more after the job has ended.
  Json changed_sections();

  // The steering variables that the job's main Python started with, which a script or a launcher
  // may have set. Null if no Python was seen running.
  const Environment* python_variables() const;

  // The samples, summed up; an object.
  Json usage() const;
  // For each assigned card, by UUID, whether the job has used it so far. `no` needs evidence and
  // can still turn into `yes`, which is final.
  std::map<std::string, GpuUsed> gpus_used() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace jobctl::fingerprint
