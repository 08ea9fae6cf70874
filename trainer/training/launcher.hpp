#pragma once

#include <cstdint>

#include "common/base/environment.hpp"
#include "common/base/text.hpp"

namespace jobctl::trainer {

// How many workers mpirun, mpiexec or srun says that it started; 1 without a launcher. WORLD_SIZE,
// of torchrun or a job with several nodes, counts too: such workers must not each train alone.
inline int64_t launched_workers() {
  for (const char* name :
       {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS", "WORLD_SIZE"}) {
    if (const auto count = parse_integer(own_variable(name))) {
      return *count;
    }
  }
  return 1;
}

}  // namespace jobctl::trainer
