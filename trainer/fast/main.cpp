#include "trainer/cuda/program.hpp"
#include "trainer/fast/fast_network.hpp"

int main(int argc, char** argv) {
  using namespace jobctl::trainer;
  SingleWorker worker;
  return card::run_on_card(argc, argv, Mode::fast, card::build_fast_network, worker);
}
