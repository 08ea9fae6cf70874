#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/environment.hpp"
#include "common/base/error.hpp"
#include "common/base/files.hpp"
#include "common/base/json_fwd.hpp"
#include "common/base/text.hpp"
#include "common/base/time.hpp"

namespace jobctl::config {

constexpr std::string_view local_provider = "local";
// In a map by provider, the key for all that are not local and have no entry of their own.
constexpr std::string_view any_remote_provider;

struct GpuRequest {
  static constexpr int whole_card = 1000;

  int count = 0;
  int share = whole_card;  // of each card, in thousandths; less only when count is 1
  std::string model;       // as typed; empty for any

  bool operator==(const GpuRequest&) const = default;
};
// As a job file has it: "0", "2", "0.25", "T4:2".
std::string format_gpus(const GpuRequest& gpus);

// One of the two is set.
struct DataSource {
  fs::path path;        // absolute
  StringMap locations;  // provider -> where the data already lies; `local`'s is absolute

  bool operator==(const DataSource&) const = default;
};

// Scales the learning rate by workers x batch / base_batch, or by the square root of that.
struct LrScaling {
  std::string rule = "linear";       // or "sqrt"
  std::string lr = "lr";             // a param's name
  std::string batch = "batch_size";  // of each worker: a param's name, or a number
  int base_batch = 0;
  std::string workers;  // like `batch`; empty for one on each card of each node

  bool operator==(const LrScaling&) const = default;
};

struct Job {
  std::string name;
  std::string group;
  Strings command;  // a string has become {"sh", "-c", STRING}
  std::string setup;
  fs::path workdir;            // absolute
  StringMap params;            // as typed; one named seed has moved to `seeds`
  std::vector<int64_t> seeds;  // one run each; `seed: 7` is {7} and `seeds: 3` is {0, 1, 2}
  std::map<std::string, DataSource, std::less<>> data;
  Strings outputs;
  std::string checkpoints;
  std::string from;
  StringMap env;
  Strings secrets;
  Strings providers;  // empty for the default
  GpuRequest gpus;
  std::optional<int> cpus;
  std::optional<uint64_t> memory;  // bytes
  int nodes = 1;
  std::string image;
  StringMap machines;  // provider -> machine type
  bool spot = false;
  int priority = 0;
  Strings after;
  int retries = 0;
  std::optional<Seconds> timeout;
  Seconds kill_grace{10};
  StringMap metrics;  // name -> pattern, not yet compiled
  std::optional<LrScaling> lr_scaling;
  bool in_place = false;
  std::optional<bool> python_hook;  // default: the settings'

  fs::path job_file;  // absolute; empty without one
  // Key -> "job.yaml:7" or "--gpus", for errors that are found after reading.
  StringMap origins;

  // "job.yaml:7: KEY: PROBLEM", as bad input. `key` is a job file's.
  Error error(std::string_view key, std::string_view problem) const;

  bool operator==(const Job&) const = default;
};
// A job file's keys, plus job_file and origins; defaults are left out. Nothing is lost either way,
// and the file system is not touched.
JOBCTL_JSON_CONVERTIBLE(Job);

}  // namespace jobctl::config
