#pragma once

#include "trainer/cuda/workbench.hpp"

namespace jobctl::trainer::card {

// The matrix of a convolution or a linear layer. Its two gradients are found side by side.
template <class T>
class MatrixStage : public Stage {
 public:
  MatrixStage(Workbench& workbench, const Layer& own_layer, Port<T> from, Port<T> to)
      : bench(workbench),
        side(workbench.next_side_stream()),
        layer(own_layer),
        input(from),
        output(to) {}

  void backward() final {
    side.wait_for(bench.main);
    find_weight_gradient();
    if (input.gradient != nullptr) {
      find_input_gradient();
      side.wait_for(bench.main);  // which has to read the weights before they change
    }
  }

 protected:
  virtual void find_weight_gradient() const = 0;  // on the side stream
  virtual void find_input_gradient() const = 0;   // on the main one

  const Workbench& bench;
  const CardStream& side;
  const Layer& layer;
  Port<T> input;
  Port<T> output;
};

}  // namespace jobctl::trainer::card
