#include "trainer/cuda/program.hpp"
#include "trainer/fast/fast_network.hpp"
#include "trainer/mpi/mpi_workers.hpp"

int main(int argc, char** argv) {
  using namespace jobctl::trainer;
  return card::run_on_card(argc, argv, Mode::fast, card::build_fast_network, *join_mpi_workers());
}
