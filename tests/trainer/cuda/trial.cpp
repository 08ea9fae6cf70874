#include "tests/trainer/cuda/trial.hpp"

#include <algorithm>

#include "tests/support/catch.hpp"
#include "trainer/cpu/reference.hpp"
#include "trainer/cuda/card_backend.hpp"
#include "trainer/cuda/exact/exact_network.hpp"
#include "trainer/fast/fast_network.hpp"

namespace jobctl::trainer::card {
namespace {

// Each class has a pattern, and each example noise. Every third is half blank, so pools see ties.
Examples patterned_examples(const TrialSettings& settings, int count, uint64_t key) {
  Examples examples;
  for (int example = 0; example < count; ++example) {
    const int label = example % settings.classes;
    examples.labels.push_back(label);
    for (int at = 0; at < settings.shape.size(); ++at) {
      const float noise = random_uniform(random_bits(key, example), at);
      const bool is_blank = example % 3 == 2 && at < settings.shape.size() / 2;
      const float value =
          is_blank ? 0 : std::max(0.0F, 280 * random_uniform(label, at) - 120 + 90 * noise);
      if (settings.has_bytes) {
        examples.bytes.push_back(static_cast<uint8_t>(value));
      } else {
        examples.floats.push_back(value);
      }
    }
  }
  return examples;
}

}  // namespace

Trial::Trial(const TrialSettings& settings)
    : data_{.shape = settings.shape,
            .classes = settings.classes,
            .train = patterned_examples(settings, 3 * settings.batch_size + 7, 1),
            .test = patterned_examples(settings, settings.batch_size + 3, 2)},
      model_(parse_model(settings.model, settings.shape, settings.classes)),
      recipe_{.seed = 3,
              .batch_size = settings.batch_size,
              .shards = settings.shards,
              .steps = 100,
              .optimizer = settings.optimizer,
              .lr = settings.optimizer == Optimizer::sgd ? 0.02 : 0.003,
              .weight_decay = 0.01} {
  for (int channel = 0; channel < settings.shape.channels; ++channel) {
    data_.mean.push_back(70.0F + static_cast<float>(channel % 7));
    data_.scale.push_back(1 / (80.0F + static_cast<float>(channel % 5)));
  }
}

State Trial::start() const {
  State state = initial_state(model_, recipe_);
  for (const Layer& layer : model_.layers) {
    for (size_t at = layer.bias_offset(); layer.has_weights() && at < layer.end_offset(); ++at) {
      state.weights[at] = random_uniform(4, at) / 2 - 0.25F;
    }
  }
  return state;
}

std::vector<Step> Trial::steps(int first, int count) const {
  StepMaker maker(recipe_, data_.train.count());
  std::vector<Step> made;
  for (int step = first; step < first + count; ++step) {
    made.push_back(maker.make(step));
  }
  return made;
}

Plan Trial::plan(Mode mode, int worker, int workers) const {
  return {.model = &model_,
          .data = &data_,
          .mode = mode,
          .optimizer = recipe_.optimizer,
          .batch_size = recipe_.batch_size,
          .shards = recipe_.shards,
          .own_shards = part_of(recipe_.shards, workers, worker)};
}

std::unique_ptr<Backend> Trial::on_cpu() const {
  auto backend = make_reference_backend(plan(Mode::exact, 0, 1));
  backend->set_state(start());
  return backend;
}

std::unique_ptr<Backend> Trial::on_card(Mode mode, int worker, int workers) const {
  NetworkBuilder build = build_exact_network;
#ifdef JOBCTL_HAS_CUDNN
  build = mode == Mode::fast ? build_fast_network : build;
#endif
  auto backend = make_card_backend(plan(mode, worker, workers), build);
  backend->set_state(start());
  return backend;
}

State Trial::train_together(Mode mode, int workers, const State& state,
                            const std::vector<Step>& steps, std::vector<float>& losses) const {
  std::vector<std::unique_ptr<Backend>> backends;
  std::vector<Range> subtrees;
  std::vector<size_t> first_subtree;
  for (int worker = 0; worker < workers; ++worker) {
    backends.push_back(on_card(mode, worker, workers));
    backends.back()->set_state(state);
    first_subtree.push_back(subtrees.size());
    std::ranges::copy(subtrees_of(plan(mode, worker, workers).own_shards),
                      std::back_inserter(subtrees));
  }
  const size_t size = model_.gradient_size();
  for (const Step& step : steps) {
    std::vector<float> values(subtrees.size() * size, NAN);
    std::vector<float*> sums;
    sums.reserve(subtrees.size());
    for (size_t i = 0; i < subtrees.size(); ++i) {
      sums.push_back(&values[i * size]);
    }
    for (int worker = 0; worker < workers; ++worker) {
      backends[worker]->compute_gradients(step, sums[first_subtree[worker]]);
    }
    add_subtrees(subtrees, sums, size);
    losses.push_back(values[size - 1]);
    for (const auto& backend : backends) {
      backend->apply(step.update, values.data());
    }
  }
  check_same_bits(backends.front()->state(), backends.back()->state());
  return backends.back()->state();
}

ptrdiff_t first_difference(const std::vector<float>& a, const std::vector<float>& b) {
  const auto [in_a, in_b] = std::ranges::mismatch(a, b, [](float x, float y) {
    return bits_of_float(x) == bits_of_float(y) && !std::isnan(x);
  });
  return in_a == a.end() && in_b == b.end() ? -1 : in_a - a.begin();
}

void check_same_bits(const State& a, const State& b) {
  CHECK(first_difference(a.weights, b.weights) == -1);
  CHECK(first_difference(a.first_moment, b.first_moment) == -1);
  CHECK(first_difference(a.second_moment, b.second_moment) == -1);
}

}  // namespace jobctl::trainer::card
