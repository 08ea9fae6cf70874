#include "trainer/cuda/exact/exact_network.hpp"
#include "trainer/cuda/program.hpp"
#include "trainer/mpi/mpi_workers.hpp"

int main(int argc, char** argv) {
  using namespace jobctl::trainer;
  return card::run_on_card(argc, argv, Mode::exact, card::build_exact_network, *join_mpi_workers());
}
