#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "scheduler/explain/gpu_models.hpp"
#include "scheduler/explain/run_facts.hpp"

// How a run was set up, from whichever part of its record tells.
namespace jobctl::explain {

struct Cards {
  std::string name;  // of the first; empty without a card
  size_t count = 0;
  const GpuModel* model = nullptr;
  std::optional<double> capability;

  // "2 x Tesla T4", "no GPU"
  std::string text() const;
};
// Empty if they were not recorded.
std::optional<Cards> cards_of(const RunFacts& run);
bool has_cards(const RunFacts& run);
// By the telemetry: true if any card was used, false if none was.
std::optional<bool> used_a_card(const RunFacts& run);
// The major version that the job's framework was built for.
std::optional<int> cuda_major(const RunFacts& run);
// Whether a param or a framework's setting asks for fp16 or bf16.
bool asks_for_half_precision(const RunFacts& run);

struct Counted {
  double value = 0;
  std::string source;  // "OMP_NUM_THREADS", "the affinity"
};
constexpr std::string_view thread_variables =
    "OMP_NUM_THREADS MKL_NUM_THREADS OPENBLAS_NUM_THREADS GOTO_NUM_THREADS BLIS_NUM_THREADS "
    "NUMEXPR_NUM_THREADS NUMBA_NUM_THREADS VECLIB_MAXIMUM_THREADS RAYON_NUM_THREADS "
    "POLARS_MAX_THREADS TF_NUM_INTRAOP_THREADS TF_NUM_INTEROP_THREADS OMP_THREAD_LIMIT";
// Only if a framework or a variable says so.
std::optional<Counted> threads_of(const RunFacts& run);
std::optional<Counted> cores_of(const RunFacts& run);
// CPU time over wall time.
std::optional<double> busy_cores(const RunFacts& run);

constexpr std::string_view worker_params =
    "workers world_size num_replicas replicas nproc nproc_per_node num_processes num_gpus n_gpus "
    "ngpus";
constexpr std::string_view batch_params =
    "batch_size batch bs batchsize train_batch_size per_device_train_batch_size "
    "per_gpu_batch_size per_worker_batch";
constexpr std::string_view rate_params = "lr learning_rate base_lr";
// The first param with one of these plain names whose value is a number.
std::optional<Counted> param_among(const RunFacts& run, std::string_view names);
// The processes that train together; empty if nothing speaks of any.
std::optional<Counted> workers_of(const RunFacts& run);
// 1 if nothing speaks of any.
double worker_count(const RunFacts& run);

// The recorded variables, and the job's own.
StringMap variables_of(const RunFacts& run);
// The members of an object as text.
StringMap texts_of(const Json& object);

}  // namespace jobctl::explain
