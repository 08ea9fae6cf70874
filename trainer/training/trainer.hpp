#pragma once

#include "trainer/model/backend.hpp"
#include "trainer/training/communicator.hpp"

namespace jobctl::trainer {

// All of a training program but the choice of device and workers. It reports errors itself, and
// returns the exit status.
int run_trainer(int argc, char** argv, const BackendFactory& make_backend, Communicator& workers);

}  // namespace jobctl::trainer
