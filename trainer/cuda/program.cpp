#include "trainer/cuda/program.hpp"

#include <cstdio>

#include "common/base/error.hpp"
#include "trainer/training/trainer.hpp"

namespace jobctl::trainer::card {

int run_on_card(int argc, char** argv, Mode mode, NetworkBuilder build, Communicator& workers) {
  if (argc == 2 && std::string_view(argv[1]) == "--check-device") {
    try {
      choose_card(mode, 0);
      return 0;
    } catch (const Error& error) {
      fmt::print(stderr, "{}\n", error.what());
      return 1;
    }
  }
  const auto make_backend = [&](const Plan& plan) {
    if (plan.mode != mode) {
      throw bad_input(
          "this program has another --mode; start jobctl-train, which picks the right one");
    }
    return make_card_backend(plan, build);
  };
  return run_trainer(argc, argv, make_backend, workers);
}

}  // namespace jobctl::trainer::card
