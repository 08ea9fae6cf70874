#include "common/fingerprint/observer.hpp"

#include <utility>

#include "common/base/json.hpp"
#include "common/fingerprint/gpu_sampler.hpp"
#include "common/fingerprint/load_sampler.hpp"
#include "common/fingerprint/reading.hpp"
#include "common/fingerprint/software_watch.hpp"
#include "common/fingerprint/summary.hpp"

namespace jobctl::fingerprint {

struct Observer::Parts {
  explicit Parts(ObservedJob job)
      : software(job), load(job.root), gpus(job), root(std::move(job.root)) {}

  void look(const std::vector<ProcessState>& processes) {
    try {
      load.start();
      software.look(processes);
      gpus.look(processes);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next look tries again
    }
  }

  SoftwareWatch software;
  LoadSampler load;
  GpuSampler gpus;
  fs::path root;
  SteadyClock::time_point last_sample = SteadyClock::now();
  size_t samples = 0;
  Summary summary;
  Json delivered = Json::object();
};

Observer::Observer(ObservedJob job) : parts_(std::make_unique<Parts>(std::move(job))) {}

Observer::~Observer() = default;

void Observer::look(const std::vector<pid_t>& pids) {
  parts_->look(read_processes(parts_->root, pids));
}

Json Observer::sample(const std::vector<pid_t>& pids) {
  const auto processes = read_processes(parts_->root, pids);
  const auto moment = SteadyClock::now();
  const Seconds interval =
      std::max<Seconds>(moment - std::exchange(parts_->last_sample, moment), Seconds(1e-6));
  parts_->look(processes);
  return probe_or_unknown([&] {
    Json values = parts_->load.sample(processes, interval);
    values["gpus"] = parts_->gpus.sample(processes);
    if (!processes.empty()) {
      parts_->summary.add(values, interval.count());
      ++parts_->samples;
    }
    return values;
  });
}

Json Observer::changed_sections() {
  const Json found = probe_or_unknown([&] { return parts_->software.sections(); });
  const bool failed = found.contains("unknown");
  Json changed = Json::object();
  for (const char* name :
       {"python", "packages", "imported", "frameworks", "libraries", "workers"}) {
    const Json& section = failed ? found : found.at(name);
    if (!parts_->delivered.contains(name) || (!failed && parts_->delivered[name] != section)) {
      changed[name] = parts_->delivered[name] = section;
    }
  }
  return changed;
}

const Environment* Observer::python_variables() const {
  return parts_->software.variables();
}

Json Observer::usage() const {
  Json usage = parts_->summary.result();
  usage["samples"] = parts_->samples;
  for (const auto& [uuid, used] : gpus_used()) {
    usage["gpus"][uuid]["used"] = used == GpuUsed::unknown ? Json() : Json(used == GpuUsed::yes);
  }
  return usage;
}

std::map<std::string, GpuUsed> Observer::gpus_used() const {
  return parts_->gpus.used(parts_->software.saw_gpu_device());
}

}  // namespace jobctl::fingerprint
