#pragma once

#include "trainer/cuda/indexing.cuh"
#include "trainer/cuda/launch.cuh"
#include "trainer/cuda/workbench.hpp"

namespace jobctl::trainer::card {

// One thread for each value of the batch.
template <class T>
struct GatherBatch {
  CardExamples source;
  Pass pass;
  StepQueue queue;
  CurrentStep step;
  int rows;
  Divisor example_size;
  Divisor channels;
  const float* mean;
  const float* scale;
  T* batch;

  __device__ uint32_t example_in(int row) const {
    if (pass.is_training) {
      return queue.examples[*queue.next * rows + row];
    }
    // Rows that are left over repeat the last example, and their results are ignored.
    const int example = pass.test_examples.begin + row;
    return example < pass.test_examples.end ? example : pass.test_examples.end - 1;
  }

  __device__ void operator()(int index) const {
    const auto [row, element] = example_size.divide(index);
    const uint32_t example = example_in(row);
    const size_t at = size_t{example} * example_size.value() + element;
    const float stored =
        source.bytes != nullptr ? static_cast<float>(source.bytes[at]) : source.floats[at];
    const int channel = channels.divide(element).remainder;
    batch[index] = static_cast<T>(standardize(stored, mean[channel], scale[channel]));
    if (element == 0) {
      step.examples[row] = example;
      step.labels[row] = source.labels[example];
    }
    if (index == 0 && pass.is_training) {
      *step.constants = queue.constants[*queue.next];
    }
  }
};

// Begins a step: takes its examples from the data on the card.
template <class T>
class BatchStage final : public Stage {
 public:
  BatchStage(const Workbench& bench, T* batch) : bench_(bench), batch_(batch) {}

  void forward(const Pass& pass) override {
    const Shape shape = bench_.plan.data->shape;
    launch_each(bench_.main, bench_.rows * shape.size(),
                GatherBatch<T>{pass.is_training ? bench_.train : bench_.test, pass, bench_.queue,
                               bench_.step, bench_.rows, Divisor(shape.size()),
                               Divisor(shape.channels), bench_.mean, bench_.scale, batch_});
  }

 private:
  const Workbench& bench_;
  T* batch_;
};

}  // namespace jobctl::trainer::card
