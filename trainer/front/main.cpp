#include "trainer/cpu/cpu_backend.hpp"
#include "trainer/front/siblings.hpp"
#include "trainer/training/messages.hpp"
#include "trainer/training/trainer.hpp"

int main(int argc, char** argv) {
  using namespace jobctl::trainer;
  return exit_status_of([&] {
    const auto options = parse_options(argc, argv);
    if (!options) {
      return 0;
    }
    if (const auto sibling = choose_sibling(*options)) {
      hand_over(*sibling, argv);
    }
    SingleWorker alone;
    return run_trainer(argc, argv, make_cpu_backend, alone);
  });
}
