#pragma once

#include "trainer/cuda/launch.cuh"
#include "trainer/cuda/workbench.hpp"

namespace jobctl::trainer::card {

// A run of the model's parameters.
struct Span {
  size_t offset;
  int size;
};

inline Span matrix_of(const Layer& layer) {
  return {layer.offset, index_count(layer.fan_in(), layer.output.channels)};
}

// One thread for each parameter. `Owner` has gradient(index, subtree), and publish(index, weight)
// for a copy of the weights that it may keep.
template <class Owner>
struct FinishParameters {
  Owner owner;
  Finish finish;
  Range subtree;
  Parameters parameters;  // from the first of the span on
  const StepConstants* step;

  __device__ void operator()(int index) const {
    if (finish == Finish::share) {
      parameters.exchange[index] = owner.gradient(index, subtree);
      return;
    }
    float weight = parameters.weights[index];
    if (finish != Finish::refresh) {
      float first = parameters.first_moment[index];
      const float gradient =
          finish == Finish::update ? owner.gradient(index, subtree) : parameters.exchange[index];
      if (parameters.second_moment == nullptr) {
        sgd_update(step->update, gradient, weight, first);
      } else {
        adamw_update(step->update, gradient, weight, first, parameters.second_moment[index]);
      }
      parameters.first_moment[index] = first;
      parameters.weights[index] = weight;
    }
    owner.publish(index, weight);
  }
};

template <class Owner>
void finish_parameters(const Workbench& bench, const CardStream& stream, Span span,
                       const Owner& owner, Finish finish) {
  const Parameters& all = bench.parameters;
  Parameters own{all.weights + span.offset, all.first_moment + span.offset,
                 all.second_moment == nullptr ? nullptr : all.second_moment + span.offset,
                 all.exchange + span.offset};
  const size_t launches = finish == Finish::share ? bench.subtrees.size() : 1;
  for (size_t i = 0; i < launches; ++i) {
    own.exchange = all.exchange + i * bench.plan.model->gradient_size() + span.offset;
    launch_each(
        stream, span.size,
        FinishParameters<Owner>{owner, finish, bench.subtrees[i], own, bench.step.constants});
  }
}

}  // namespace jobctl::trainer::card
