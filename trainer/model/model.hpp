#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace jobctl::trainer {

// One example's values, stored by row, then column, then channel. A flat vector is 1 x 1 x N.
struct Shape {
  int height = 1;
  int width = 1;
  int channels = 1;

  int pixels() const { return height * width; }
  int size() const { return height * width * channels; }
};

enum class LayerKind { conv, pool, relu, dropout, linear };

// A linear layer's forward sum is made of chains over this many inputs.
constexpr int linear_segment = 256;

struct Layer {
  LayerKind kind = LayerKind::relu;
  Shape input;
  Shape output;
  // conv: odd, with stride 1 and window / 2 zeros around the input.
  // pool: also the stride; rows and columns that are left over are dropped.
  int window = 1;
  float rate = 0;  // dropout
  // conv and linear: where in the parameters its matrix [fan_in][output.channels] starts. The
  // biases follow as one more row. A conv's rows go by kernel row, kernel column, input channel.
  size_t offset = 0;

  bool has_weights() const { return kind == LayerKind::conv || kind == LayerKind::linear; }
  int fan_in() const {
    return kind == LayerKind::conv ? window * window * input.channels : input.size();
  }
  size_t bias_offset() const { return offset + static_cast<size_t>(fan_in()) * output.channels; }
  size_t end_offset() const { return bias_offset() + output.channels; }
};

struct Model {
  std::vector<Layer> layers;  // the last is linear, with one output for each class
  size_t parameter_count = 0;

  Shape input() const { return layers.front().input; }
  int classes() const { return layers.back().output.channels; }
  // The length of a gradient: one value for each parameter, then the sum of the examples' losses.
  size_t gradient_size() const { return parameter_count + 1; }
};

// `text` is cnn, mlp, or a list such as conv:32,relu,pool:2,dropout:0.25,linear. Throws bad_input.
Model parse_model(std::string_view text, Shape input, int classes);
// The layer list, in full.
std::string describe(const Model& model);
std::string describe(Shape shape);

std::vector<float> initial_weights(const Model& model, uint64_t seed);

}  // namespace jobctl::trainer
