#pragma once

#include <optional>
#include <vector>

#include "common/base/files.hpp"
#include "common/fingerprint/observer.hpp"
#include "common/record/launch.hpp"
#include "common/record/layout.hpp"
#include "common/snapshot/working_copy.hpp"
#include "providers/runner/event_log.hpp"
#include "providers/runner/job_places.hpp"
#include "providers/runner/keeper.hpp"
#include "providers/runner/project_paths.hpp"

namespace jobctl::runner {

// An attempt's folders and working copy, and its command as it must be run there.
class Workspace {
 public:
  // Prepares them, and records the `data` section. It can take long.
  Workspace(const record::Launch& launch, const record::PrivateValues& values,
            record::AttemptFolder folder, EventLog& events);

  // Empty if there is no script to run first.
  const std::optional<JobOrder>& setup_order() const { return setup_order_; }
  // After that script, or at once if there is none. It can take long too.
  void finish(const record::Launch& launch, Seconds setup_time);

  const JobOrder& order() const { return order_; }
  const fingerprint::ObservedJob& observed() const { return observed_; }
  JobPlaces places(const record::Launch& launch) const;
  // The user's own folders that the job may write to.
  std::vector<fs::path> shared_folders() const;

  // For a job that failed over a file which the submitter's folder has and its copy lacks: what to
  // do about that. Otherwise empty.
  std::string missing_file_hint(const record::Launch& launch, std::string_view log_tail) const;

  // After the job: warns of writes through links, and leaves only what the job wrote.
  void tidy() const;

 private:
  void make_copy(const record::Launch& launch);
  void write_order(const record::Launch& launch, const record::PrivateValues& values);
  void record_inputs(const record::Launch& launch) const;
  void arrange_observation(const record::Launch& launch);
  ProjectPaths paths() const;
  fs::path path_for_job(const record::DataInput& input) const;
  fs::path setup_variables() const { return folder_.path() / ".setup-variables"; }

  record::AttemptFolder folder_;
  EventLog& events_;
  std::optional<snapshot::WorkingCopy> copy_;
  std::optional<RemoteCopy> remote_;
  fs::path checkpoint_link_;
  std::optional<JobOrder> setup_order_;
  JobOrder order_;
  fingerprint::ObservedJob observed_;
};

// Removes what a preparation has made that failed, or that another thread is still at.
void abandon_workspace(const record::AttemptFolder& folder);
// For a process that does not have the Workspace: leaves only what the job wrote, if it can.
void prune_workspace(const record::AttemptFolder& folder);

}  // namespace jobctl::runner
