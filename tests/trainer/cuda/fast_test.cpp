#include <cmath>

#include "tests/support/catch.hpp"
#include "tests/trainer/cuda/trial.hpp"

#ifdef JOBCTL_HAS_CUDNN

namespace jobctl::trainer::card {
namespace {

double relative_error(const std::vector<float>& found, const std::vector<float>& expected,
                      size_t begin, size_t end) {
  double error = 0;
  double size = 0;
  for (size_t at = begin; at < end; ++at) {
    error += std::pow(found[at] - expected[at], 2);
    size += std::pow(expected[at], 2);
  }
  return std::sqrt(error / size);
}

// For each matrix and each row of biases, so that a small one cannot hide behind a large one.
void check_close(const Model& model, const std::vector<float>& found,
                 const std::vector<float>& expected, double tolerance) {
  for (const Layer& layer : model.layers) {
    if (layer.has_weights()) {
      INFO("the layer whose weights start at " << layer.offset);
      CHECK(relative_error(found, expected, layer.offset, layer.bias_offset()) < tolerance);
      CHECK(relative_error(found, expected, layer.bias_offset(), layer.end_offset()) < tolerance);
    }
  }
}

std::vector<float> first_gradient(const Trial& trial, Backend& backend) {
  std::vector<float> gradient(trial.model().gradient_size(), NAN);
  backend.compute_gradients(trial.steps(0, 1)[0], gradient.data());
  return gradient;
}

const TrialSettings small_cnn{
    .model = "conv:8,relu,pool,conv:16,relu,dropout:0.1,linear:24,relu,linear",
    .shape = {8, 6, 1},
    .batch_size = 20};

}  // namespace

TEST_CASE("fast mode's gradients are those of exact mode, to bf16's precision", "[fast]") {
  // Rounding can turn a ReLU or a pool's choice, which moves a gradient much more than it does a
  // product. A wrong layout gives errors near 1.
  const auto [settings, tolerance] = GENERATE(table<TrialSettings, double>({
      {{.model = "conv:6,conv:8:5,conv:3:1,dropout:0.3,linear:7,linear", .shape = {5, 7, 2}}, 0.02},
      {{.model = "dropout:0.2,linear:40,linear", .shape = {1, 1, 33}, .classes = 35}, 0.02},
      {{.model = "conv:8,pool,conv:5,relu,pool:3,linear", .shape = {9, 13, 3}, .batch_size = 32},
       0.2},
      {{.model = "cnn", .shape = {12, 12, 1}, .batch_size = 16, .classes = 10}, 0.2},
  }));
  INFO(settings.model);
  const Trial trial(settings);
  const auto expected = first_gradient(trial, *trial.on_cpu());
  const auto found = first_gradient(trial, *trial.on_card(Mode::fast));
  check_close(trial.model(), found, expected, tolerance);
  CHECK(found.back() == Approx(expected.back()).epsilon(0.02));
}

TEST_CASE("fast mode learns as exact mode does", "[fast]") {
  const Trial trial(small_cnn);
  const auto card = trial.on_card(Mode::fast);
  const std::vector<float> losses = card->train(trial.steps(0, 25));
  const std::vector<float> expected = trial.on_cpu()->train(trial.steps(0, 25));
  CHECK(losses.back() < losses.front() / 5);
  for (size_t step = 0; step < losses.size(); ++step) {
    CHECK(losses[step] == Approx(expected[step]).margin(0.03 * expected.front()));
  }
  const auto predictions = card->evaluate(trial.test_examples());
  for (size_t example = 0; example < predictions.size(); ++example) {
    CHECK(predictions[example].label == static_cast<int>(example) % small_cnn.classes);
  }
}

TEST_CASE("fast mode repeats, also after a resume", "[fast]") {
  TrialSettings settings = small_cnn;
  settings.optimizer = GENERATE(Optimizer::sgd, Optimizer::adamw);
  const Trial trial(settings);
  const auto whole = trial.on_card(Mode::fast);
  whole->train(trial.steps(0, 4));
  const auto before = trial.on_card(Mode::fast);
  before->train(trial.steps(0, 2));
  const auto after = trial.on_card(Mode::fast);
  after->set_state(before->state());
  after->train(trial.steps(2, 2));
  check_same_bits(after->state(), whole->state());
}

TEST_CASE("fast mode counts each example once among several workers", "[fast]") {
  const Trial trial({.model = "conv:4,linear:8,linear", .batch_size = 19, .shards = 16});
  const auto cpu = trial.on_cpu();
  const std::vector<float> expected = cpu->train(trial.steps(0, 3));
  std::vector<float> losses;
  const State state = trial.train_together(Mode::fast, 3, trial.start(), trial.steps(0, 3), losses);
  check_close(trial.model(), state.first_moment, cpu->state().first_moment, 0.03);
  CHECK(losses.back() == Approx(expected.back()).epsilon(0.03));
}

}  // namespace jobctl::trainer::card

#endif
