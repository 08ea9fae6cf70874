#include "trainer/cuda/exact/exact_network.hpp"
#include "trainer/cuda/program.hpp"

int main(int argc, char** argv) {
  using namespace jobctl::trainer;
  SingleWorker worker;
  return card::run_on_card(argc, argv, Mode::exact, card::build_exact_network, worker);
}
