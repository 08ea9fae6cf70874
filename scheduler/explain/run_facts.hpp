#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/base/environment.hpp"
#include "common/base/json.hpp"
#include "scheduler/analysis/code_diff.hpp"
#include "scheduler/explain/explanation.hpp"
#include "scheduler/explain/log_excerpt.hpp"

namespace jobctl::explain {

struct CurvePoint {
  int64_t step = 0;
  double value = 0;
};

// In the order of reporting, so a repeated step is there twice.
struct Curve {
  std::vector<CurvePoint> points;
  bool has_steps = true;  // without them, a point's index stands in
};

// Another run of the same configuration, in the same place and environment.
struct Repeat {
  std::string id;
  std::optional<int64_t> seed;
  std::map<std::string, double> last_values;
  std::optional<double> duration;
};

// What `jobctl probe` has measured on a run's hardware.
struct Probe {
  std::string run;
  double ms_per_step = 0;
  std::optional<double> disk_mb_per_s;
};

// All that the rules know of one run.
struct RunFacts {
  std::string id;
  std::string label;  // what sentences call it
  std::string state = "succeeded";
  std::string reason;
  std::string provider;
  bool is_imported = false;

  Strings command;
  StringMap params;     // without seeds and locations
  StringMap locations;  // the params that only say where input or output lies
  std::optional<int64_t> seed;
  Environment declared_env;
  int nodes = 1;
  bool asked_for_gpus = false;

  std::optional<analysis::FileSet> files;  // of its snapshot, without declared data and job files
  bool ran_in_place = false;
  Strings edited_after_submit;  // of an in-place run, before it ended

  Json fingerprint = Json::object();
  Json usage;
  Phases phases;
  std::optional<double> duration;
  std::optional<Probe> probe;

  std::map<std::string, double> last_values;
  std::map<std::string, size_t> point_counts;
  std::map<std::string, Curve> curves;  // those that `curves_to_load` names
  LogExcerpt log;
  std::vector<Repeat> repeats;

  bool is_active() const { return state == "queued" || state == "starting" || state == "running"; }
  // Null unless it was recorded.
  const Json& section(const std::string& name) const;
};

// Null if there is no such member at any level.
const Json& value_at(const Json& root, std::initializer_list<std::string> path);
std::optional<double> number_at(const Json& root, std::initializer_list<std::string> path);
// A string as it is, null as nothing, anything else as JSON.
std::string text_at(const Json& root, std::initializer_list<std::string> path);

}  // namespace jobctl::explain
