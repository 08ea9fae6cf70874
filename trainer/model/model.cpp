#include "trainer/model/model.hpp"

#include <algorithm>

#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "trainer/model/arithmetic.hpp"

namespace jobctl::trainer {
namespace {

constexpr std::string_view cnn_layers =
    "conv:32,relu,pool:2,conv:64,relu,pool:2,linear:128,relu,linear";
constexpr std::string_view mlp_layers = "linear:128,relu,linear";
constexpr int largest_window = 15;
constexpr int widest_layer = 1 << 20;
// For the parameters, and for an example's values in a layer: an int indexes them, padding and all.
constexpr int64_t most_values = int64_t{1} << 28;

// One entry of the list, such as conv:32:5.
class LayerText {
 public:
  explicit LayerText(std::string_view text) : text_(trim(text)), parts_(split(text_, ':')) {}

  std::string name() const { return to_lower(trim(parts_[0])); }
  Error error(std::string_view problem) const {
    return bad_input("--model: layer '{}': {}", text_, problem);
  }

  void expect(size_t least, size_t most, std::string_view form) const {
    if (parts_.size() - 1 < least || parts_.size() - 1 > most) {
      throw error(fmt::format("write it as {}", form));
    }
  }

  int number(size_t index, int otherwise, int largest) const {
    if (index >= parts_.size()) {
      return otherwise;
    }
    const auto value = parse_integer(trim(parts_[index]));
    if (!value || *value < 1 || *value > largest) {
      throw error(fmt::format("'{}' must be a whole number from 1 to {}", parts_[index], largest));
    }
    return static_cast<int>(*value);
  }

  float rate() const {
    const auto value = static_cast<float>(parse_double(trim(parts_[1])).value_or(-1));
    if (value >= 0 && value < 1) {
      return value;
    }
    throw error("the rate must be at least 0 and below 1");
  }

 private:
  std::string_view text_;
  std::vector<std::string_view> parts_;
};

Layer parse_layer(const LayerText& text, Shape input, int classes) {
  Layer layer{.input = input, .output = input};
  const std::string name = text.name();
  if (name == "conv") {
    text.expect(1, 2, "conv:CHANNELS or conv:CHANNELS:WINDOW");
    layer.kind = LayerKind::conv;
    layer.output.channels = text.number(1, 0, widest_layer);
    layer.window = text.number(2, 3, largest_window);
    if (layer.window % 2 == 0) {
      throw text.error("the window must be odd");
    }
  } else if (name == "pool") {
    text.expect(0, 1, "pool or pool:WINDOW");
    layer.kind = LayerKind::pool;
    layer.window = text.number(1, 2, largest_window);
    layer.output.height /= layer.window;
    layer.output.width /= layer.window;
  } else if (name == "relu") {
    text.expect(0, 0, "relu");
  } else if (name == "dropout") {
    text.expect(1, 1, "dropout:RATE");
    layer.kind = LayerKind::dropout;
    layer.rate = text.rate();
  } else if (name == "linear") {
    text.expect(0, 1, "linear:OUTPUTS, or linear for one output a class");
    layer.kind = LayerKind::linear;
    layer.output = {.channels = text.number(1, classes, widest_layer)};
  } else {
    throw text.error(
        "unknown; a model is cnn, mlp, or a list such as conv:32,relu,pool:2,dropout:0.25,linear" +
        did_you_mean(name, {"conv", "pool", "relu", "dropout", "linear", "cnn", "mlp"}));
  }
  return layer;
}

void check_fit(const LayerText& text, const Layer& layer, bool is_flat) {
  if (is_flat && (layer.kind == LayerKind::conv || layer.kind == LayerKind::pool)) {
    throw text.error("it needs an image, and cannot follow a linear layer");
  }
  if (layer.output.pixels() == 0) {
    throw text.error(fmt::format(
        "its input, {}, is too small; use --model mlp, or give the images' size with --shape",
        describe(layer.input)));
  }
  const int64_t padded_pixels =
      int64_t{layer.input.height + layer.window} * (layer.input.width + layer.window);
  if (padded_pixels * std::max(layer.input.channels, layer.output.channels) > most_values ||
      (layer.has_weights() && layer.end_offset() > most_values)) {
    throw text.error(fmt::format("too large; the limit is {} weights or values", most_values));
  }
}

}  // namespace

Model parse_model(std::string_view text, Shape input, int classes) {
  if (text == "cnn" || text == "mlp") {
    text = text == "cnn" ? cnn_layers : mlp_layers;
  }
  Model model;
  bool is_flat = false;
  for (const std::string_view entry : split(text, ',')) {
    const LayerText layer_text(entry);
    Layer layer = parse_layer(layer_text, input, classes);
    layer.offset = model.parameter_count;
    check_fit(layer_text, layer, is_flat);
    if (layer.has_weights()) {
      model.parameter_count = layer.end_offset();
    }
    is_flat = is_flat || layer.kind == LayerKind::linear;
    input = layer.output;
    model.layers.push_back(layer);
  }
  if (model.layers.back().kind != LayerKind::linear || model.classes() < classes) {
    throw bad_input("--model: the data has {} classes, so the last layer must be linear:{}",
                    classes, classes);
  }
  return model;
}

std::string describe(const Model& model) {
  Strings entries;
  for (const Layer& layer : model.layers) {
    switch (layer.kind) {
      case LayerKind::conv:
        entries.push_back(fmt::format("conv:{}:{}", layer.output.channels, layer.window));
        break;
      case LayerKind::pool:
        entries.push_back(fmt::format("pool:{}", layer.window));
        break;
      case LayerKind::relu:
        entries.emplace_back("relu");
        break;
      case LayerKind::dropout:
        entries.push_back(fmt::format("dropout:{}", layer.rate));
        break;
      case LayerKind::linear:
        entries.push_back(fmt::format("linear:{}", layer.output.channels));
        break;
    }
  }
  return join(entries, ",");
}

std::string describe(Shape shape) {
  return fmt::format("{}x{}x{}", shape.height, shape.width, shape.channels);
}

std::vector<float> initial_weights(const Model& model, uint64_t seed) {
  std::vector<float> weights(model.parameter_count);
  const uint64_t key = stream_key(seed, Stream::weights);
  for (const Layer& layer : model.layers) {
    if (!layer.has_weights()) {
      continue;
    }
    // He's uniform bound keeps the variance through a ReLU. Small logits make a calm start.
    const float gain = &layer == &model.layers.back() ? 1.0F : 6.0F;
    const float bound = sqrtf(gain / static_cast<float>(layer.fan_in()));
    for (size_t at = layer.offset; at < layer.bias_offset(); ++at) {
      weights[at] = (2.0F * random_uniform(key, at) - 1.0F) * bound;
    }
  }
  return weights;
}

}  // namespace jobctl::trainer
