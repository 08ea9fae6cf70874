// The stages without weights.

#include <algorithm>

#include "trainer/cpu/stage.hpp"

namespace jobctl::trainer {
namespace {

class PoolingStage final : public Stage {
 public:
  PoolingStage(const StageSetup& setup, const Pooling& pooling)
      : kernels_(setup.kernels),
        pooling_(pooling),
        inputs_(pooling.input.size()),
        outputs_(pooling.output.size()),
        winners_(setup.plan.threads, std::vector<uint8_t>(setup.slots * outputs_ + most_lanes)) {}

  void forward(const Visit& visit, const float* input, float* output) override {
    for (int i = 0; i < visit.count; ++i) {
      kernels_.pool(pooling_, input + i * inputs_, output + i * outputs_, winners(visit, i));
    }
  }

  void backward(const Visit& visit, const float* above, float* below) override {
    for (int i = 0; i < visit.count; ++i) {
      kernels_.unpool(pooling_, above + i * outputs_, winners(visit, i), below + i * inputs_);
    }
  }

 private:
  uint8_t* winners(const Visit& visit, int i) {
    return &winners_[visit.thread][(visit.slot + i) * outputs_];
  }

  const Kernels& kernels_;
  Pooling pooling_;
  size_t inputs_;
  size_t outputs_;
  std::vector<std::vector<uint8_t>> winners_;
};

class DropoutStage final : public Stage {
 public:
  DropoutStage(const StageSetup& setup, const Layer& layer, int index)
      : kernels_(setup.kernels), layer_(layer), index_(index) {}

  void forward(const Visit& visit, const float* input, float* output) override {
    const size_t size = layer_.input.size();
    if (visit.step == nullptr) {
      std::copy_n(input, visit.count * size, output);
      return;
    }
    for (int i = 0; i < visit.count; ++i) {
      const uint64_t key =
          dropout_key(visit.step->dropout_key, visit.step->examples[visit.position + i], index_);
      kernels_.drop_out(key, layer_.rate, input + i * size, output + i * size, layer_.input.size());
    }
  }

  void backward(const Visit& visit, const float* above, float* below) override {
    forward(visit, above, below);
  }

 private:
  const Kernels& kernels_;
  Layer layer_;
  int index_;
};

}  // namespace

std::unique_ptr<Stage> make_pooling_stage(const StageSetup& setup, const Pooling& pooling) {
  return std::make_unique<PoolingStage>(setup, pooling);
}

std::unique_ptr<Stage> make_dropout_stage(const StageSetup& setup, const Layer& layer, int index) {
  return std::make_unique<DropoutStage>(setup, layer, index);
}

}  // namespace jobctl::trainer
