#pragma once

#include <sys/types.h>

#include <set>
#include <vector>

#include "common/base/json.hpp"
#include "providers/runner/event_log.hpp"
#include "providers/runner/job_places.hpp"

namespace jobctl::runner {

// Finds the configuration that Hydra saves for a job. Make it just before the job starts.
class HydraSearch {
 public:
  HydraSearch(const JobPlaces& places, EventLog& events);

  // Hydra keeps its log open beside the configuration, wherever it was told to put them.
  void look(const std::vector<pid_t>& pids);
  // Both give the `config` section, as {"yaml": TEXT} for the daemon to parse; null if there is
  // none.
  Json while_running();
  Json at_end(bool imported_hydra);

 private:
  Json search(bool also_shared_folder) const;
  void add_if_new(std::set<fs::path>& files, const fs::path& hydra_folder) const;
  std::string portable_text(const fs::path& file) const;

  const JobPlaces& places_;
  EventLog& events_;
  fs::file_time_type start_;  // older files are the snapshot's, or an earlier attempt's
  std::set<fs::path> beside_logs_;
  Json found_;
  SteadyClock::time_point next_search_;
};

}  // namespace jobctl::runner
