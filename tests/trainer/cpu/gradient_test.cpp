// Holds the gradients against central differences of the loss in float64. The model is written
// again here, with the C library's exp and log, so that the two share no arithmetic.

#include "tests/support/catch.hpp"
#include "tests/trainer/cpu/setting.hpp"

namespace jobctl::trainer {
namespace {

using Doubles = std::vector<double>;

double convolved(const Layer& conv, const Doubles& weights, const Doubles& input, int at) {
  const auto [height, width, ins] = conv.input;
  const int outs = conv.output.channels;
  double sum = weights[conv.bias_offset() + at % outs];
  for (int row = 0; row < conv.fan_in(); ++row) {
    const int y = at / outs / width + row / ins / conv.window - conv.window / 2;
    const int x = at / outs % width + row / ins % conv.window - conv.window / 2;
    if (y >= 0 && y < height && x >= 0 && x < width) {
      sum +=
          input[(y * width + x) * ins + row % ins] * weights[conv.offset + row * outs + at % outs];
    }
  }
  return sum;
}

double pooled(const Layer& pool, const Doubles& input, int at) {
  const int channels = pool.input.channels;
  double largest = -std::numeric_limits<double>::infinity();
  for (int place = 0; place < pool.window * pool.window; ++place) {
    const int y = at / channels / pool.output.width * pool.window + place / pool.window;
    const int x = at / channels % pool.output.width * pool.window + place % pool.window;
    largest = std::max(largest, input[(y * pool.input.width + x) * channels + at % channels]);
  }
  return largest;
}

double output_at(const Layer& layer, const Doubles& weights, const Doubles& input, int at,
                 uint64_t key) {
  switch (layer.kind) {
    case LayerKind::conv:
      return convolved(layer, weights, input, at);
    case LayerKind::pool:
      return pooled(layer, input, at);
    case LayerKind::relu:
      return std::max(0.0, input[at]);
    case LayerKind::dropout:
      return input[at] * dropout_factor(key, at, layer.rate);
    case LayerKind::linear:
      break;
  }
  double sum = weights[layer.bias_offset() + at];
  for (size_t in = 0; in < input.size(); ++in) {
    sum += input[in] * weights[layer.offset + in * layer.output.channels + at];
  }
  return sum;
}

double mean_loss(const Setting& setting, const Step& step, const Doubles& weights) {
  double total = 0;
  for (const uint32_t example : step.examples) {
    std::vector<float> input(setting.data.shape.size());
    setting.data.load(setting.data.train, example, input.data());
    Doubles values(input.begin(), input.end());
    for (uint32_t index = 0; const Layer& layer : setting.model.layers) {
      const uint64_t key = dropout_key(step.dropout_key, example, index++);
      Doubles output(layer.output.size());
      for (int at = 0; at < layer.output.size(); ++at) {
        output[at] = output_at(layer, weights, values, at, key);
      }
      values = output;
    }
    double sum = 0;
    for (const double logit : values) {
      sum += std::exp(logit);
    }
    total += std::log(sum) - values[setting.data.train.labels[example]];
  }
  return total / static_cast<double>(step.examples.size());
}

}  // namespace

TEST_CASE("every gradient agrees with float64") {
  const auto [layers, shape] = GENERATE(table<std::string, Shape>({
      {"conv:3,relu,pool:2,conv:4:5,dropout:0.25,pool:2,relu,linear:6,relu,linear", {9, 8, 2}},
      {"conv:11:1,conv:2,relu,pool:2,linear", {4, 5, 1}},  // with the sparse backward pass
      {"linear:2,dropout:0.3,linear", {1, 1, 300}},
  }));
  CAPTURE(layers);
  const Setting setting(layers, shape, {.batch_size = 5, .shards = 2, .steps = 1});
  const Step step = setting.step(0);
  Doubles weights(setting.state.weights.begin(), setting.state.weights.end());
  const double loss = mean_loss(setting, step, weights);
  Doubles expected;
  for (double& weight : weights) {
    constexpr double nudge = 1e-7;
    const double original = std::exchange(weight, weight + nudge);
    const double above = mean_loss(setting, step, weights);
    weight = original - nudge;
    expected.push_back((above - mean_loss(setting, step, weights)) / (2 * nudge));
    weight = original;
  }

  for (const std::string& kernels : usable_kernels()) {
    std::vector<float> gradient(setting.model.gradient_size());
    setting.backend(kernels, 1, {0, 2})->compute_gradients(step, gradient.data());
    CHECK(gradient.back() / 5 == Approx(loss).epsilon(1e-6));
    for (const Layer& layer : setting.model.layers) {
      double largest = 0;
      double worst = 0;
      for (size_t at = layer.offset; layer.has_weights() && at < layer.end_offset(); ++at) {
        largest = std::max(largest, std::abs(expected[at]));
        worst = std::max(worst, std::abs(gradient[at] - expected[at]));
      }
      CAPTURE(kernels, layer.offset);
      CHECK((largest > 0) == layer.has_weights());
      CHECK(worst <= 1e-5 * largest);
    }
  }
}

}  // namespace jobctl::trainer
