#pragma once

#include "trainer/cuda/shard_sums.cuh"

namespace jobctl::trainer::card {

// One thread for each example.
template <class T>
struct ExampleLoss {
  Port<T> logits;
  const float* bias;  // null if the logits have it
  const int32_t* labels;
  int classes;
  int batch_size;
  float* scratch;           // as large as the logits
  float* losses;            // for training,
  Prediction* predictions;  // or else this

  __device__ void operator()(int row) const {
    std::array<float, 32> nearby;  // saves the way to the card's memory for every term
    if (classes <= static_cast<int>(nearby.size())) {
      work_out(row, nearby.data());
    } else {
      work_out(row, scratch + row * classes);
    }
  }

  __device__ void work_out(int row, float* own) const {
    const int first = row * classes;
    for (int c = 0; c < classes; ++c) {
      const auto logit = static_cast<float>(logits.values[first + c]);
      own[c] = bias == nullptr ? logit : logit + bias[c];
    }
    if (predictions != nullptr) {
      predictions[row] = softmax_loss(own, classes, labels[row], batch_size, nullptr);
      return;
    }
    losses[row] = softmax_loss(own, classes, labels[row], batch_size, own).loss;
    for (int c = 0; c < classes; ++c) {
      logits.gradient[first + c] = static_cast<T>(own[c]);
    }
  }
};

// One thread.
struct ReportLoss {
  ShardRows losses;
  Range subtree;
  float* shared_sum;  // null: it goes to the queue, whose step is then over
  StepQueue queue;

  __device__ void operator()(int /*index*/) const {
    const float sum = losses.gradient(0, subtree);
    if (shared_sum != nullptr) {
      *shared_sum = sum;
    } else {
      queue.losses[(*queue.next)++] = sum;
    }
  }
};

template <class T>
class LossStage final : public Stage {
 public:
  LossStage(Workbench& bench, Port<T> logits, const float* bias)
      : bench_(bench),
        kernel_{logits,
                bias,
                bench.step.labels,
                bench.plan.model->classes(),
                bench.plan.batch_size,
                bench.memory.allocate<float>(index_count(bench.rows, bench.plan.model->classes())),
                bench.memory.allocate<float>(bench.rows),
                nullptr},
        sums_(bench, bench.next_side_stream(), {bench.plan.model->parameter_count, 1}) {}

  void forward(const Pass& pass) override {
    ExampleLoss<T> kernel = kernel_;
    if (!pass.is_training) {
      kernel.predictions = bench_.predictions + pass.test_examples.begin;
    }
    launch_each(bench_.main, pass.is_training ? bench_.rows : pass.test_examples.size(), kernel);
  }

  void backward() override {
    sums_.stream().wait_for(bench_.main);
    sums_.add_examples(kernel_.losses, {0, bench_.rows});
  }

  void finish(Finish finish) override {
    if (finish != Finish::update && finish != Finish::share) {
      return;
    }
    const size_t size = bench_.plan.model->gradient_size();
    for (size_t i = 0; i < bench_.subtrees.size(); ++i) {
      float* const last_of_gradient = bench_.parameters.exchange + (i + 1) * size - 1;
      launch_each(sums_.stream(), 1,
                  ReportLoss{sums_.rows(), bench_.subtrees[i],
                             finish == Finish::share ? last_of_gradient : nullptr, bench_.queue});
    }
  }

 private:
  const Workbench& bench_;
  ExampleLoss<T> kernel_;
  ShardSums sums_;
};

}  // namespace jobctl::trainer::card
