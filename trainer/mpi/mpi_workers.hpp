#pragma once

#include <memory>

#include "trainer/training/communicator.hpp"

namespace jobctl::trainer {

// Initializes MPI, and finalizes it when the result is destroyed.
std::unique_ptr<Communicator> join_mpi_workers();

}  // namespace jobctl::trainer
