#include "trainer/training/trainer.hpp"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "common/base/error.hpp"
#include "common/fingerprint/cgroup.hpp"
#include "trainer/training/messages.hpp"
#include "trainer/training/training_loop.hpp"

namespace jobctl::trainer {
namespace {

int default_threads(int local_workers) {
  const int64_t asked = parse_integer(own_variable("OMP_NUM_THREADS")).value_or(0);
  if (asked > 0) {
    return static_cast<int>(std::min<int64_t>(asked, 1024));
  }
  const double quota = fingerprint::read_cgroup_limits("/").cpu_quota.value_or(INFINITY);
  const double machine = std::min<double>(std::thread::hardware_concurrency(), std::ceil(quota));
  int threads = static_cast<int>(machine) / local_workers;
  if (cpu_set_t allowed; sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    threads = std::min(threads, CPU_COUNT(&allowed));
  }
  return std::max(1, threads);
}

int train_with(const Options& options, const BackendFactory& make_backend, Communicator& workers) {
  const int shards = options.recipe.shards;
  if (workers.size() > shards) {
    throw bad_input("there are {} workers but {} shards; start fewer, or raise --shards",
                    workers.size(), shards);
  }
  Strings notes;
  const Dataset data = load_dataset(options.data, notes);
  if (workers.rank() == 0) {
    std::ranges::for_each(notes, print_message);
  }
  const char* usual_model = data.shape.pixels() > 1 ? "cnn" : "mlp";
  const Model model =
      parse_model(options.model.empty() ? usual_model : options.model, data.shape, data.classes);
  const Recipe recipe = complete_recipe(options, data.train.count());
  const Range own_shards = part_of(shards, workers.size(), workers.rank());
  const Plan plan{.model = &model,
                  .data = &data,
                  .mode = options.mode,
                  .optimizer = recipe.optimizer,
                  .batch_size = recipe.batch_size,
                  .shards = shards,
                  .own_shards = own_shards,
                  .local_rank = workers.local_rank(),
                  // A thread takes whole shards.
                  .threads = options.threads.value_or(
                      std::min(own_shards.size(), default_threads(workers.local_size()))),
                  .kernels = options.kernels};
  const auto backend = make_backend(plan);
  return TrainingLoop(options, recipe, plan, *backend, workers).run();
}

}  // namespace

int run_trainer(int argc, char** argv, const BackendFactory& make_backend, Communicator& workers) {
  bool has_failed = true;
  const int status = exit_status_of(
      [&] {
        const auto options = parse_options(argc, argv);
        const int result = options ? train_with(*options, make_backend, workers) : 0;
        has_failed = false;
        return result;
      },
      workers.size() > 1 ? fmt::format("worker {}: ", workers.rank()) : "");
  if (has_failed) {
    workers.abort(status);
  }
  return status;
}

}  // namespace jobctl::trainer
