#pragma once

#include "trainer/cuda/activation.cuh"
#include "trainer/cuda/shard_sums.cuh"

// A first layer that is a 3 x 3 convolution of a grey or colour picture, pooled by 2. It has too
// few inputs for a matrix product, and the largest output of the model. These kernels never store
// that output or its gradient. Their sums are those of exact mode.
namespace jobctl::trainer::card {

inline bool suits_first_conv(const Layer& layer, const Activation& activation) {
  return layer.kind == LayerKind::conv && layer.offset == 0 && layer.window == 3 &&
         (layer.input.channels == 1 || layer.input.channels == 3) &&
         layer.output.channels % 4 == 0 && activation.window == 2;
}

template <class T, int colours>
struct Pictures {
  // The four pixels of a line that two neighbouring outputs see.
  using Strip = std::array<float, size_t{4} * colours>;

  const T* values;
  int height;
  int width;

  __device__ Strip strip(int example, int y, int first_x) const {
    const bool has_line = y >= 0 && y < height;
    const int first = ((example * height + y) * width + first_x) * colours;
    Strip strip{};
#pragma unroll
    for (int i = 0; i < 4 * colours; ++i) {
      const int x = first_x + i / colours;
      strip[i] = has_line && x >= 0 && x < width ? static_cast<float>(values[first + i]) : 0.0F;
    }
    return strip;
  }
};

// One thread for four channels of a pooled pixel.
template <class T, int colours>
struct FirstConvForward {
  Pictures<T, colours> input;
  const float* weights;
  ActivationOutput<T, 4> output;

  __device__ void operator()(int index) const {
    const auto place = output.place_of(index);
    const int channels = output.channels.value();
    std::array<typename Pictures<T, colours>::Strip, 4> patch{};
#pragma unroll
    for (int y = 0; y < 4; ++y) {
      patch[y] = input.strip(place.example, 2 * place.y + y - 1, 2 * place.x - 1);
    }
    const Quad bias = load_pack<4>(weights + 9 * colours * channels + place.channel);
    std::array<Quad, 4> sums{bias, bias, bias, bias};
#pragma unroll
    for (int row = 0; row < 9 * colours; ++row) {
      const Quad weight = load_pack<4>(weights + row * channels + place.channel);
#pragma unroll
      for (int pixel = 0; pixel < 4; ++pixel) {
        const float value =
            patch[pixel / 2 + row / (3 * colours)][pixel % 2 * colours + row % (3 * colours)];
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          sums[pixel][i] = fmaf(value, weight[i], sums[pixel][i]);
        }
      }
    }
    Quad best{};
    Pack<Winner, 4> winner{};
#pragma unroll
    for (int pixel = 0; pixel < 4; ++pixel) {
      output.compete(sums[pixel], pixel, best, winner);
    }
    output.store(index, place.example, best, winner);
  }
};

// One thread for each example, kernel row and channel. No address depends on a winner, so the
// loads of several pixels are under way at once.
template <class T, int colours>
struct FirstConvBackward {
  static constexpr int taps = 3 * colours;

  Pictures<T, colours> input;
  Shape pooled;
  Divisor channels;
  float factor;
  const Winner* winners;
  const T* pooled_gradient;
  float* gradients;  // for each example the layer's matrix, with the biases

  __device__ void operator()(int index) const {
    const auto [line, channel] = channels.divide(index);
    const int example = line / 3;
    const int kernel_row = line % 3;
    std::array<float, taps> sums{};
    float bias_sum = 0.0F;
    for (int y = 0; y < 2 * pooled.height; ++y) {
      const int first =
          (example * pooled.height + y / 2) * pooled.width * pooled.channels + channel;
#pragma unroll 7
      for (int x = 0; x < pooled.width; ++x) {
        const int winner = winners[first + x * pooled.channels];
        const float incoming =
            static_cast<float>(pooled_gradient[first + x * pooled.channels]) * factor;
        const auto strip = input.strip(example, y + kernel_row - 1, 2 * x - 1);
        // At most one of the window's two pixels in this line has a gradient.
        const float gradient = winner / 2 == y % 2 ? incoming : 0.0F;
        bias_sum += gradient;
#pragma unroll
        for (int tap = 0; tap < taps; ++tap) {
          sums[tap] =
              fmaf(winner % 2 == 0 ? strip[tap] : strip[tap + colours], gradient, sums[tap]);
        }
      }
    }
    float* const column = gradients + example * (3 * taps + 1) * pooled.channels + channel;
#pragma unroll
    for (int tap = 0; tap < taps; ++tap) {
      column[(kernel_row * taps + tap) * pooled.channels] = sums[tap];
    }
    if (kernel_row == 0) {
      column[3 * taps * pooled.channels] = bias_sum;
    }
  }
};

template <class T, int colours>
class FirstConvStage final : public Stage {
 public:
  FirstConvStage(Workbench& bench, const Layer& layer, const Activation& activation, const T* input,
                 Port<T> output)
      : bench_(bench),
        activation_(activation),
        input_{input, layer.input.height, layer.input.width},
        output_(output),
        winners_(bench.memory.allocate<Winner>(index_count(bench.rows, activation.output.size()))),
        of_examples_(bench.memory.allocate<float>(index_count(bench.rows, layer.end_offset()))),
        sums_(bench, bench.next_side_stream(), {0, static_cast<int>(layer.end_offset())}) {}

  void forward(const Pass& pass) override {
    launch_each(
        bench_.main, bench_.rows * activation_.output.size() / 4,
        FirstConvForward<T, colours>{input_,
                                     bench_.parameters.weights,
                                     {bench_, activation_, pass, output_.values, winners_}});
  }

  void backward() override {
    const Shape& pooled = activation_.output;
    sums_.stream().wait_for(bench_.main);
    launch_each(sums_.stream(), bench_.rows * 3 * pooled.channels,
                FirstConvBackward<T, colours>{input_, pooled, Divisor(pooled.channels),
                                              activation_.gradient_factor(), winners_,
                                              output_.gradient, of_examples_});
    sums_.add_examples(of_examples_, {0, bench_.rows});
  }

  void finish(Finish finish) override { sums_.finish(finish); }

 private:
  const Workbench& bench_;
  Activation activation_;
  Pictures<T, colours> input_;
  Port<T> output_;
  Winner* winners_;
  float* of_examples_;
  ShardSums sums_;
};

}  // namespace jobctl::trainer::card
