#pragma once

#include "trainer/cuda/indexing.cuh"
#include "trainer/cuda/launch.cuh"
#include "trainer/cuda/workbench.hpp"

namespace jobctl::trainer::card {

// The layers without weights that one kernel does: pooling, ReLU, then dropout. ReLU before
// pooling is the same as after it, in values and in gradients.
struct Activation {
  Shape input;
  Shape output;
  int window = 1;
  bool has_relu = false;
  float dropout_rate = 0;
  uint32_t dropout_layer = 0;

  float gradient_factor() const { return 1.0F / (1.0F - dropout_rate); }
};

// For each output, the place in its window that gets the gradient, if any does.
using Winner = uint8_t;
constexpr Winner no_winner = 0xff;
constexpr int widest_pool = 15;

// The outputs of an Activation, `width` channels of one pixel for each thread.
template <class T, int width>
struct ActivationOutput {
  struct Place {
    int example;
    int y;
    int x;
    int channel;
  };

  Activation activation;
  Divisor channels;
  Divisor columns;
  Divisor rows;
  CurrentStep step;
  bool drops;
  T* values;
  Winner* winners;  // null if no gradient will be asked for

  ActivationOutput(const Workbench& bench, const Activation& layers, const Pass& pass, T* output,
                   Winner* output_winners)
      : activation(layers),
        channels(layers.output.channels),
        columns(layers.output.width),
        rows(layers.output.height),
        step(bench.step),
        drops(pass.is_training && layers.dropout_rate > 0),
        values(output),
        winners(pass.is_training ? output_winners : nullptr) {}

  __device__ Place place_of(int index) const {
    const auto [pixel, channel] = channels.divide(index * width);
    const auto [line, x] = columns.divide(pixel);
    const auto [example, y] = rows.divide(line);
    return {example, y, x, channel};
  }

  __device__ static void compete(const Pack<float, width>& values, int place,
                                 Pack<float, width>& best, Pack<Winner, width>& winner) {
#pragma unroll
    for (int i = 0; i < width; ++i) {
      if (place == 0 || values[i] > best[i]) {
        best[i] = values[i];
        winner[i] = static_cast<Winner>(place);
      }
    }
  }

  // All that follows the pooling.
  __device__ void store(int index, int example, Pack<float, width> best,
                        Pack<Winner, width> winner) const {
    if (activation.has_relu) {
#pragma unroll
      for (int i = 0; i < width; ++i) {
        best[i] = relu(best[i]);
        winner[i] = best[i] > 0.0F ? winner[i] : no_winner;
      }
    }
    if (drops) {
      const uint64_t key = dropout_key(step.constants->dropout_key, step.examples[example],
                                       activation.dropout_layer);
      const int first = index * width - example * rows.value() * columns.value() * channels.value();
#pragma unroll
      for (int i = 0; i < width; ++i) {
        const float factor = dropout_factor(key, first + i, activation.dropout_rate);
        best[i] *= factor;
        winner[i] = factor > 0.0F ? winner[i] : no_winner;
      }
    }
    store_pack(values + index * width, convert_pack<T>(best));
    if (winners != nullptr) {
      store_pack(winners + index * width, winner);
    }
  }
};

template <class T, int width>
struct ActivationForward {
  const T* input;
  const float* bias;  // of the layer before, if that left it to this one
  ActivationOutput<T, width> output;

  __device__ void operator()(int index) const {
    const auto place = output.place_of(index);
    const Shape& shape = output.activation.input;
    const int window = output.activation.window;
    const int corner = (place.example * shape.height + place.y * window) * shape.width;
    Pack<float, width> best{};
    Pack<Winner, width> winner{};
    for (int y = 0; y < window; ++y) {
#pragma unroll 2
      for (int x = 0; x < window; ++x) {
        const int pixel = corner + y * shape.width + place.x * window + x;
        const T* const values = input + pixel * shape.channels + place.channel;
        output.compete(convert_pack<float>(load_pack<width>(values)), y * window + x, best, winner);
      }
    }
    if (bias != nullptr) {
#pragma unroll
      for (int i = 0; i < width; ++i) {
        best[i] += bias[place.channel + i];
      }
    }
    output.store(index, place.example, best, winner);
  }
};

// One thread for `width` channels of an input pixel.
template <class T, int width>
struct ActivationBackward {
  Shape output;
  Divisor channels;
  Divisor columns;
  Divisor rows;
  Divisor window;
  float factor;
  const Winner* winners;
  const T* output_gradient;
  T* input_gradient;

  __device__ void operator()(int index) const {
    const auto [pixel, channel] = channels.divide(index * width);
    const auto [line, x] = columns.divide(pixel);
    const auto [example, y] = rows.divide(line);
    const auto [output_y, window_y] = window.divide(y);
    const auto [output_x, window_x] = window.divide(x);
    Pack<float, width> gradient{};
    if (output_y < output.height && output_x < output.width) {
      const int at =
          ((example * output.height + output_y) * output.width + output_x) * output.channels +
          channel;
      const auto winner = load_pack<width>(winners + at);
      const auto incoming = convert_pack<float>(load_pack<width>(output_gradient + at));
#pragma unroll
      for (int i = 0; i < width; ++i) {
        const bool has_won = winner[i] == window_y * window.value() + window_x;
        gradient[i] = has_won ? incoming[i] * factor : 0.0F;
      }
    }
    store_pack(input_gradient + index * width, convert_pack<T>(gradient));
  }
};

// `width` must divide the channels.
template <class T, int width>
class ActivationStage final : public Stage {
 public:
  ActivationStage(Workbench& bench, const Activation& activation, const float* bias, Port<T> input,
                  Port<T> output)
      : bench_(bench),
        activation_(activation),
        bias_(bias),
        input_(input),
        output_(output),
        winners_(bench.memory.allocate<Winner>(
            input.gradient == nullptr ? 0 : index_count(bench.rows, activation.output.size()))) {}

  void forward(const Pass& pass) override {
    launch_each(bench_.main, bench_.rows * activation_.output.size() / width,
                ActivationForward<T, width>{
                    input_.values, bias_, {bench_, activation_, pass, output_.values, winners_}});
  }

  void backward() override {
    if (input_.gradient == nullptr) {
      return;
    }
    const Shape& shape = activation_.input;
    launch_each(bench_.main, bench_.rows * shape.size() / width,
                ActivationBackward<T, width>{
                    activation_.output, Divisor(shape.channels), Divisor(shape.width),
                    Divisor(shape.height), Divisor(activation_.window),
                    activation_.gradient_factor(), winners_, output_.gradient, input_.gradient});
  }

 private:
  const Workbench& bench_;
  Activation activation_;
  const float* bias_;
  Port<T> input_;
  Port<T> output_;
  Winner* winners_;
};

}  // namespace jobctl::trainer::card
