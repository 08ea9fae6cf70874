#include "trainer/cpu/cpu_backend.hpp"
#include "trainer/mpi/mpi_workers.hpp"
#include "trainer/training/trainer.hpp"

int main(int argc, char** argv) {
  using namespace jobctl::trainer;
  return run_trainer(argc, argv, make_cpu_backend, *join_mpi_workers());
}
