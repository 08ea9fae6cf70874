#include "common/fingerprint/worker_count.hpp"

#include <algorithm>
#include <utility>

#include "common/base/text.hpp"

namespace jobctl::fingerprint {

WorkerCount::WorkerCount(Environment given, int nodes) : given_(std::move(given)), nodes_(nodes) {
  note_process(given_);
}

// sitecustomize.py names these variables too.
void WorkerCount::note_process(const Environment& variables) {
  const auto number = [&](std::string_view name) {
    constexpr int64_t most_workers = 1'000'000;
    const int64_t value = parse_integer(value_of(variables, name)).value_or(0);
    return value > 0 && value <= most_workers ? value : 0;
  };
  // What the job has only inherited describes the allocation or the launcher around jobctl.
  const auto is_own = [&](std::string_view name) {
    return value_of(variables, name) != value_of(given_, name);
  };
  const int64_t world = number("WORLD_SIZE");
  count_ = std::max(count_, world > 0 ? world : number("LOCAL_WORLD_SIZE") * nodes_);
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    count_ = std::max(count_, is_own(name) ? number(name) : 0);
  }
  if (variables.contains("SLURM_STEP_ID") && is_own("SLURM_STEP_ID")) {
    const int64_t tasks = number("SLURM_STEP_NUM_TASKS");
    count_ = std::max(count_, tasks > 0 ? tasks : number("SLURM_NTASKS"));
  }
}

}  // namespace jobctl::fingerprint
