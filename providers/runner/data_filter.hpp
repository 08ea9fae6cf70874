#pragma once

#include <sys/stat.h>

#include <ctime>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "common/base/environment.hpp"
#include "common/snapshot/manifest.hpp"
#include "providers/runner/event_log.hpp"
#include "providers/runner/job_places.hpp"

namespace jobctl::runner {

// Tells data that a job has not declared from all else that it reads. In doubt, a file is not.
// Make it before the job starts.
class DataFilter {
 public:
  DataFilter(const JobPlaces& places, const Environment& variables, EventLog& events);

  // The file's status, if it is such data. `file` has no links.
  std::optional<struct stat> undeclared(const fs::path& file);
  // Since the job's start.
  bool was_changed(const fs::path& file) const;
  // Whether the folder holds too much else to stand for the data in it, as a home folder does.
  bool is_too_broad(const fs::path& folder);

 private:
  void find_exempt_places();
  bool is_in_exempt_place(const fs::path& file);
  bool is_installed(const fs::path& file) const;
  bool is_behind_link_of_input(const fs::path& file);
  bool may_hold_secret(const fs::path& file, const struct stat& status, std::string_view head);

  const JobPlaces& places_;
  const Environment& variables_;
  EventLog& events_;
  timespec start_{};

  // Found when first needed, which for most jobs is never.
  std::vector<fs::path> exempt_;
  fs::path project_;
  std::optional<snapshot::Manifest> manifest_;
  std::optional<std::set<fs::path>> link_targets_;
};

}  // namespace jobctl::runner
