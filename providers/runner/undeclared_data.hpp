#pragma once

#include <sys/types.h>

#include <map>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "common/base/json.hpp"
#include "providers/runner/data_filter.hpp"

namespace jobctl::runner {

// Notices data that a job reads without declaring it. Make it before the job starts.
class UndeclaredData {
 public:
  UndeclaredData(const JobPlaces& places, const Environment& variables, EventLog& events)
      : filter_(places, variables, events) {}

  // Does nothing if that would take more than a hundredth of a core.
  void look(const std::vector<pid_t>& pids);
  bool empty() const { return files_.empty() && folders_.empty(); }
  // The `undeclared_data` section. It hashes what is new.
  Json section();

 private:
  void add(const fs::path& file);
  void collapse();
  bool is_covered(const fs::path& file) const;
  Json describe(const fs::path& path, bool is_folder);

  DataFilter filter_;
  SteadyClock::time_point next_look_;
  std::unordered_set<std::string> judged_;
  std::set<fs::path> files_;
  std::set<fs::path> folders_;
  std::map<fs::path, Json> described_;
};

// For the warning `data-undeclared`; empty if the section is.
std::string undeclared_data_warning(const Json& section);

}  // namespace jobctl::runner
