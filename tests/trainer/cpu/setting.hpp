#pragma once

#include "trainer/cpu/cpu_backend.hpp"
#include "trainer/model/recipe.hpp"

namespace jobctl::trainer {

// A model with random data and weights, biases included.
struct Setting {
  Setting(const std::string& layers, Shape shape, Recipe given)
      : recipe(given), model(parse_model(layers, shape, 3)), state(initial_state(model, recipe)) {
    constexpr int count = 45;
    data = {.shape = shape,
            .classes = 3,
            .mean = std::vector(shape.channels, 0.5F),
            .scale = std::vector(shape.channels, 3.0F)};
    for (int at = 0; at < count * shape.size(); ++at) {
      // Runs of equal values make ties in pooling.
      data.train.floats.push_back(at % 64 < 24 ? 0 : random_uniform(1, at));
    }
    for (int example = 0; example < count; ++example) {
      data.train.labels.push_back(example % 3);
    }
    data.test = data.train;
    for (size_t at = 0; at < state.weights.size(); ++at) {
      state.weights[at] += (random_uniform(2, at) - 0.5F) / 20;
    }
  }

  std::unique_ptr<Backend> backend(const std::string& kernels, int threads, Range shards) const {
    auto made = make_cpu_backend({.model = &model,
                                  .data = &data,
                                  .optimizer = recipe.optimizer,
                                  .batch_size = recipe.batch_size,
                                  .shards = recipe.shards,
                                  .own_shards = shards,
                                  .threads = threads,
                                  .kernels = kernels});
    made->set_state(state);
    return made;
  }

  Step step(int number) const { return StepMaker(recipe, data.train.count()).make(number); }

  Recipe recipe;
  Model model;
  State state;
  Dataset data;
};

}  // namespace jobctl::trainer
