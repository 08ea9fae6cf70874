#include <fmt/core.h>

#include "tests/support/catch.hpp"
#include "tests/trainer/cpu/setting.hpp"
#include "trainer/model/bytes.hpp"

namespace jobctl::trainer {
namespace {

// Trains as that many workers would. Returns the bytes of the state and of an evaluation.
std::string outcome_of(const Setting& setting, const std::string& kernels, int threads,
                       int workers) {
  std::vector<std::unique_ptr<Backend>> backends;
  std::vector<Range> subtrees;
  std::vector<size_t> first_subtree;
  for (int worker = 0; worker < workers; ++worker) {
    const Range own = part_of(setting.recipe.shards, workers, worker);
    backends.push_back(setting.backend(kernels, threads, own));
    first_subtree.push_back(subtrees.size());
    std::ranges::copy(subtrees_of(own), std::back_inserter(subtrees));
  }
  const size_t size = setting.model.gradient_size();
  std::vector<float> memory(size * subtrees.size());
  std::vector<float*> sums;
  for (size_t at = 0; at < memory.size(); at += size) {
    sums.push_back(&memory[at]);
  }
  std::vector<float> losses;
  for (int number = 0; number < setting.recipe.steps; ++number) {
    const Step step = setting.step(number);
    for (int worker = 0; worker < workers; ++worker) {
      backends[worker]->compute_gradients(step, sums[first_subtree[worker]]);
    }
    add_subtrees(subtrees, sums, size);
    for (const auto& backend : backends) {
      backend->apply(step.update, sums[0]);
    }
    losses.push_back(sums[0][size - 1]);
  }
  REQUIRE(std::isfinite(losses.back()));
  const State state = backends.back()->state();
  REQUIRE((state.weights != setting.state.weights));
  return fmt::format("{}{}{}{}{}", bytes_of(state.weights), bytes_of(state.first_moment),
                     bytes_of(state.second_moment), bytes_of(losses),
                     bytes_of(backends.back()->evaluate({2, 43})));
}

void check_against_the_reference(const Setting& setting) {
  const std::string expected = outcome_of(setting, "scalar", 1, 1);
  for (const std::string& kernels : usable_kernels()) {
    for (const auto& [threads, workers] : {std::pair(1, 1), {3, 1}, {2, 3}}) {
      CAPTURE(kernels, threads, workers);
      const int usable_workers = std::min(workers, setting.recipe.shards);
      CHECK((outcome_of(setting, kernels, threads, usable_workers) == expected));
    }
  }
}

}  // namespace

TEST_CASE("cnn has the reference's bits with every kernel set, thread count and worker count") {
  if (usable_kernels().size() < 3) {
    WARN("this processor lacks AVX2 or AVX-512, so those kernels are not tested");
  }
  check_against_the_reference(
      {"cnn", {12, 12, 1}, {.batch_size = 19, .steps = 2, .lr = 0.01, .weight_decay = 0.01}});
}

TEST_CASE("so have models and batches of random sizes") {
  const int seed = GENERATE(range(0, 40));
  uint64_t draws = 0;
  const auto draw = [&](int least, int most) {
    return least + static_cast<int>(random_bits(seed, draws++) % (most - least + 1));
  };
  const Shape shape{draw(6, 8), draw(6, 9), draw(1, 13)};
  const std::array<std::string, 4> extras{"", "relu,", "dropout:0.2,", "relu,relu,"};
  std::string layers = extras[draw(0, 3)];
  for (int conv = draw(0, 2); conv > 0; --conv) {
    const int channels = draw(1, 35);
    layers += fmt::format("conv:{}:{},", channels, 2 * draw(0, 2) + 1);
    layers += extras[draw(0, 3)];
    layers += draw(0, 3) > 0 ? fmt::format("pool:{},", draw(1, conv + 1)) : "";
    layers += extras[draw(0, 3)];
  }
  if (draw(0, 2) > 0) {
    layers += fmt::format("linear:{},", seed % 4 == 0 ? 64 : draw(1, 90));
    layers += extras[draw(0, 3)];
  }
  const Recipe recipe{.seed = static_cast<uint64_t>(seed),
                      .batch_size = seed % 5 == 0 ? draw(70, 90) : draw(1, 20),
                      .shards = 1 << draw(0, 4),
                      .steps = 2,
                      .optimizer = seed % 2 == 0 ? Optimizer::sgd : Optimizer::adamw,
                      .lr = 0.001};
  CAPTURE(layers, describe(shape), recipe.batch_size, recipe.shards);
  check_against_the_reference({layers + "linear", shape, recipe});
}

TEST_CASE("control: another order of sums gives other bits") {
  const Setting sixteen("mlp", {4, 4, 1}, {.batch_size = 32, .shards = 16, .steps = 2, .lr = 0.01});
  Setting four = sixteen;
  four.recipe.shards = 4;
  CHECK((outcome_of(sixteen, "auto", 1, 1) != outcome_of(four, "auto", 1, 1)));
}

TEST_CASE("kernels that the processor lacks are refused") {
  const Setting setting("mlp", {4, 4, 1}, {});
  CHECK_THROWS_WITH(setting.backend("neon", 1, {0, 16}), mentions("cannot run them"));
}

}  // namespace jobctl::trainer
