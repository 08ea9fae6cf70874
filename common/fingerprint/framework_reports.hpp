#pragma once

#include <cstdint>
#include <map>

#include "common/base/json.hpp"

namespace jobctl::fingerprint {

// The latest that each of a job's processes has said of its frameworks.
class FrameworkReports {
 public:
  // `notes` are framework_watch.py's.
  void add(const Json& notes, double working_cpu_seconds);
  // The `frameworks` section: the settings of the process that leads the training.
  Json section() const;
  // The size of the largest process group; 0 without one.
  int64_t world_size() const;

 private:
  struct Report {
    Json frameworks;
    bool is_helper = false;
    bool is_child = false;
    bool has_settings = false;
    int64_t world_size = 0;
    int64_t rank = 0;
    double cpu_seconds = 0;
    size_t order = 0;
  };

  std::map<int64_t, Report> by_process_;
};

}  // namespace jobctl::fingerprint
