#pragma once

#include <functional>
#include <stdexcept>
#include <utility>

#include "trainer/cuda/batch.cuh"
#include "trainer/cuda/first_conv.cuh"
#include "trainer/cuda/loss.cuh"
#include "trainer/cuda/matrix_stage.hpp"

namespace jobctl::trainer::card {

// What sets the modes apart, besides the type of their activations.
template <class T>
struct MatrixStages {
  std::function<std::unique_ptr<Stage>(const Layer&, Port<T> input, Port<T> output)> make;
  // If not, the kernel that follows them does.
  bool add_bias;
};

// Turns the model's layers into stages.
template <class T>
class Network {
 public:
  static Stages build(Workbench& bench, const MatrixStages<T>& matrices) {
    Network network(bench, matrices);
    while (network.next_ < network.layers_.size()) {
      if (network.layers_[network.next_].has_weights()) {
        network.add_weighted();
      } else {
        network.add_activation(network.take_activation());
      }
    }
    network.add<LossStage<T>>(network.port_, network.pending_bias_);
    return std::move(network.stages_);
  }

 private:
  Network(Workbench& bench, const MatrixStages<T>& matrices)
      : bench_(bench), matrices_(matrices), layers_(bench.plan.model->layers) {
    move_on(layers_.front().input, false);
    add<BatchStage<T>>(port_.values);
  }

  template <class Kind, class... Arguments>
  void add(const Arguments&... arguments) {
    stages_.push_back(std::make_unique<Kind>(bench_, arguments...));
  }

  // Makes room for the next stage's output, and gives its input.
  Port<T> move_on(Shape output, bool needs_gradient) {
    const int count = index_count(bench_.rows, output.size());
    return std::exchange(port_, {bench_.memory.allocate<T>(count),
                                 bench_.memory.allocate<T>(needs_gradient ? count : 0)});
  }

  // As many of the next layers as one kernel can do, which may be none.
  Activation take_activation() {
    Activation activation{layers_[next_].input, layers_[next_].input};
    for (; !layers_[next_].has_weights() && activation.dropout_rate == 0; ++next_) {
      const Layer& layer = layers_[next_];
      if (layer.kind == LayerKind::pool) {
        if (activation.window > 1) {
          break;
        }
        if (layer.window > widest_pool) {
          throw std::runtime_error("a card pools at most 15 x 15 values; use two pool layers");
        }
        activation.window = layer.window;
        activation.output = layer.output;
      } else if (layer.kind == LayerKind::dropout) {
        activation.dropout_rate = layer.rate;
        activation.dropout_layer = static_cast<uint32_t>(next_);
      } else {
        activation.has_relu = true;
      }
    }
    return activation;
  }

  void add_activation(const Activation& activation) {
    const float* const bias = std::exchange(pending_bias_, nullptr);
    if (bias == nullptr && activation.window == 1 && !activation.has_relu &&
        activation.dropout_rate == 0) {
      return;
    }
    const Port<T> input = move_on(activation.output, port_.gradient != nullptr);
    if (activation.input.channels % 4 == 0) {
      add<ActivationStage<T, 4>>(activation, bias, input, port_);
    } else {
      add<ActivationStage<T, 1>>(activation, bias, input, port_);
    }
  }

  void add_weighted() {
    const Layer& layer = layers_[next_++];
    if (next_ == layers_.size()) {
      add_matrix(layer);
      return;
    }
    const Activation activation = take_activation();
    if (!suits_first_conv(layer, activation)) {
      add_matrix(layer);
      add_activation(activation);
      return;
    }
    const T* const input = move_on(activation.output, true).values;
    if (layer.input.channels == 1) {
      add<FirstConvStage<T, 1>>(layer, activation, input, port_);
    } else {
      add<FirstConvStage<T, 3>>(layer, activation, input, port_);
    }
  }

  void add_matrix(const Layer& layer) {
    const Port<T> input = move_on(layer.output, true);
    stages_.push_back(matrices_.make(layer, input, port_));
    add<BiasStage<T>>(layer, port_.gradient);
    if (!matrices_.add_bias) {
      pending_bias_ = bench_.parameters.weights + layer.bias_offset();
    }
  }

  Workbench& bench_;
  const MatrixStages<T>& matrices_;
  const std::vector<Layer>& layers_;
  size_t next_ = 0;
  Port<T> port_{};
  const float* pending_bias_ = nullptr;
  Stages stages_;
};

}  // namespace jobctl::trainer::card
