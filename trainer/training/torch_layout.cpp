#include "trainer/training/torch_layout.hpp"

#include <algorithm>

#include "common/base/error.hpp"

namespace jobctl::trainer {
namespace {

struct TensorPlaces {
  std::string name;
  std::vector<size_t> shape;
  std::vector<uint32_t> places;  // of its values in the parameters
};

TensorPlaces weight_places(const Layer& layer, const std::string& name) {
  const size_t outs = layer.output.channels;
  const size_t channels = layer.input.channels;
  const size_t window = layer.window;
  const size_t pixels = layer.fan_in() / channels;
  TensorPlaces tensor{name, {outs, channels * pixels}};
  if (layer.kind == LayerKind::conv) {
    tensor.shape = {outs, channels, window, window};
  }
  // PyTorch has the channel before the pixel, in a kernel and in a flattened image alike.
  for (size_t out = 0; out < outs; ++out) {
    for (size_t channel = 0; channel < channels; ++channel) {
      for (size_t pixel = 0; pixel < pixels; ++pixel) {
        tensor.places.push_back(layer.offset + (pixel * channels + channel) * outs + out);
      }
    }
  }
  return tensor;
}

std::vector<TensorPlaces> torch_places(const Model& model, const std::string& prefix) {
  std::vector<TensorPlaces> tensors;
  bool is_flat = false;
  for (size_t index = 0; index < model.layers.size(); ++index) {
    const Layer& layer = model.layers[index];
    is_flat = is_flat || layer.kind == LayerKind::linear;
    if (!layer.has_weights()) {
      continue;
    }
    const std::string module = prefix + std::to_string(is_flat ? index + 1 : index);
    tensors.push_back(weight_places(layer, module + ".weight"));
    tensors.push_back({module + ".bias", {static_cast<size_t>(layer.output.channels)}});
    for (size_t place = layer.bias_offset(); place < layer.end_offset(); ++place) {
      tensors.back().places.push_back(place);
    }
  }
  return tensors;
}

}  // namespace

std::vector<Tensor> to_torch(const Model& model, const std::vector<float>& parameters,
                             const std::string& prefix) {
  std::vector<Tensor> tensors;
  for (const auto& [name, shape, places] : torch_places(model, prefix)) {
    tensors.push_back({name, shape, std::vector<float>(places.size())});
    std::ranges::transform(places, tensors.back().values.begin(),
                           [&](uint32_t place) { return parameters[place]; });
  }
  return tensors;
}

std::vector<float> from_torch(const Model& model, const std::vector<Tensor>& tensors,
                              const std::string& prefix) {
  std::vector<float> parameters(model.parameter_count);
  for (const auto& [name, shape, places] : torch_places(model, prefix)) {
    const auto tensor = std::ranges::find(tensors, name, &Tensor::name);
    if (tensor == tensors.end() || tensor->values.size() != places.size()) {
      throw bad_input("the tensor '{}' is missing or of another size", name);
    }
    for (size_t at = 0; at < places.size(); ++at) {
      parameters[places[at]] = tensor->values[at];
    }
  }
  return parameters;
}

}  // namespace jobctl::trainer
