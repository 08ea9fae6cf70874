#include <cstdlib>

#include <fmt/core.h>

#include "tests/support/catch.hpp"
#include "tests/trainer/cuda/trial.hpp"

namespace jobctl::trainer::card {
namespace {

void check_same_predictions(Backend& card, Backend& cpu, Range examples) {
  const auto found = card.evaluate(examples);
  const auto expected = cpu.evaluate(examples);
  REQUIRE(found.size() == expected.size());
  for (size_t i = 0; i < found.size(); ++i) {
    CHECK(found[i].label == expected[i].label);
    CHECK(found[i].loss == expected[i].loss);
  }
}

void check_against_cpu(const TrialSettings& settings, int steps) {
  INFO(settings.model << " on " << describe(settings.shape) << ", batch " << settings.batch_size
                      << " in " << settings.shards << " shards");
  const Trial trial(settings);
  const auto cpu = trial.on_cpu();
  const auto card = trial.on_card(Mode::exact);
  CHECK(first_difference(card->train(trial.steps(0, steps)), cpu->train(trial.steps(0, steps))) ==
        -1);
  check_same_predictions(*card, *cpu, {1, trial.test_examples().end});
  CHECK(first_difference(card->train(trial.steps(steps, 1)), cpu->train(trial.steps(steps, 1))) ==
        -1);
  check_same_bits(card->state(), cpu->state());
  CHECK(first_difference(card->state().weights, trial.start().weights) != -1);
}

// Any list that parses, with sizes around those of quads and tiles.
TrialSettings random_settings(uint64_t key) {
  uint64_t counter = 0;
  const auto pick = [&](std::initializer_list<int> choices) {
    return choices.begin()[random_bits(key, counter++) % choices.size()];
  };
  TrialSettings settings{.shape = {pick({1, 4, 7, 9}), pick({3, 4, 8}), pick({1, 2, 3, 4})},
                         .batch_size = pick({1, 3, 9, 17}),
                         .shards = pick({1, 2, 8, 32}),
                         .optimizer = static_cast<Optimizer>(pick({0, 1})),
                         .classes = pick({2, 4, 10}),
                         .has_bytes = pick({0, 1}) == 1};
  int side = std::min(settings.shape.height, settings.shape.width);
  bool is_flat = false;
  for (int layers = pick({1, 3, 5, 7}); layers > 0; --layers) {
    const int kind = pick({0, 0, 0, 1, 1, 2, 2, 3, 4});
    const int window = pick({1, 2, 2, 3});
    if (kind == 0 && !is_flat) {
      const int channels = pick({1, 3, 4, 8, 33, 36});
      settings.model += fmt::format("conv:{}:{},", channels, pick({1, 3, 3, 5}));
    } else if (kind == 1 && !is_flat && side >= window) {
      settings.model += fmt::format("pool:{},", window);
      side /= window;
    } else if (kind == 3) {
      settings.model += fmt::format("dropout:0.{},", pick({0, 1, 5}));
    } else if (kind == 4) {
      settings.model += fmt::format("linear:{},", pick({1, 7, 16, 65}));
      is_flat = true;
    } else {
      settings.model += "relu,";
    }
  }
  settings.model += "linear";
  return settings;
}

}  // namespace

TEST_CASE("a card gives the CPU's bits for the cnn", "[exact]") {
  check_against_cpu({.model = "cnn", .shape = {28, 28, 1}, .batch_size = 5, .classes = 10}, 2);
}

TEST_CASE("a card gives the CPU's bits for each kind of kernel", "[exact]") {
  const TrialSettings settings = GENERATE(values<TrialSettings>({
      {.model = "linear"},
      {.model = "mlp", .shape = {1, 1, 601}, .batch_size = 70, .has_bytes = false},
      {.model = "dropout:0.2,linear:260,relu,dropout:0.5,dropout:0.1,linear",
       .optimizer = Optimizer::adamw,
       .classes = 70},
      {.model = "conv:8,relu,pool,dropout:0.3,conv:5:5,linear", .shape = {9, 19, 3}},
      {.model = "pool,conv:4,pool,relu,linear", .shape = {11, 9, 1}},
      {.model = "conv:68,relu,conv:36,pool:3,pool:2,conv:4:1,linear", .shape = {7, 13, 2}},
      {.model = "conv:3:7,conv:4,relu,linear:4,linear", .shape = {2, 3, 4}},
  }));
  check_against_cpu(settings, 2);
}

TEST_CASE("a card gives the CPU's bits for uneven and empty shards", "[exact]") {
  const auto [batch_size, shards] =
      GENERATE(table<int, int>({{1, 1}, {1, 16}, {13, 4}, {37, 1}, {37, 64}, {70, 512}}));
  check_against_cpu({.model = "conv:4,relu,pool,conv:3,linear:6,relu,linear",
                     .batch_size = batch_size,
                     .shards = shards},
                    2);
}

TEST_CASE("a card gives the CPU's bits for random models", "[exact]") {
  const char* const count = std::getenv("JOBCTL_TEST_MODELS");
  for (long key = 0; key < (count == nullptr ? 40 : std::atol(count)); ++key) {
    check_against_cpu(random_settings(key), 1);
  }
}

TEST_CASE("a card takes as many steps at once as it says", "[exact]") {
  const TrialSettings settings{.model = "dropout:0.1,linear", .optimizer = Optimizer::adamw};
  check_against_cpu(settings, Trial(settings).on_card(Mode::exact)->steps_at_once());
}

TEST_CASE("workers on cards give the CPU's bits, also after a resume", "[exact]") {
  const int workers = GENERATE(1, 2, 3, 4);
  const int batch_size = GENERATE(2, 21);  // with 2, some workers have no example
  const Trial trial({.model = "conv:4,relu,pool,conv:6,dropout:0.2,linear:9,relu,linear",
                     .batch_size = batch_size,
                     .shards = 16,
                     .optimizer = workers % 2 == 0 ? Optimizer::sgd : Optimizer::adamw});
  const auto cpu = trial.on_cpu();
  const std::vector<float> expected_losses = cpu->train(trial.steps(0, 4));

  const auto alone = trial.on_card(Mode::exact);
  std::vector<float> losses = alone->train(trial.steps(0, 2));
  check_same_bits(
      trial.train_together(Mode::exact, workers, alone->state(), trial.steps(2, 2), losses),
      cpu->state());
  CHECK(first_difference(losses, expected_losses) == -1);

  const auto first_worker = trial.on_card(Mode::exact, 0, workers);
  first_worker->set_state(cpu->state());
  check_same_predictions(*first_worker, *cpu, {2, 5});
  CHECK(first_worker->evaluate({3, 3}).empty());
}

TEST_CASE("another bracketing of the sums changes the bits", "[exact]") {
  const Trial four({.model = "mlp", .shards = 4});
  const Trial one({.model = "mlp", .shards = 1});
  const auto cpu = four.on_cpu();
  const auto card = one.on_card(Mode::exact);
  cpu->train(four.steps(0, 2));
  card->train(one.steps(0, 2));
  CHECK(first_difference(card->state().weights, cpu->state().weights) != -1);
}

}  // namespace jobctl::trainer::card
