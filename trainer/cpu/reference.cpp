#include "trainer/cpu/reference.hpp"

#include "trainer/cpu/host_backend.hpp"

namespace jobctl::trainer {
namespace {

using Values = std::vector<float>;

// Adds one term to each of `count` chains. The instruction and the C library's fmaf give the same
// bits; processors from before 2013 have only the latter.
#ifdef __x86_64__
[[gnu::target_clones("fma", "default")]]
#endif
void extend_chains(float* chains, int count, float factor, const float* terms, int stride) {
  for (int i = 0; i < count; ++i, terms += stride) {
    chains[i] = fmaf(factor, *terms, chains[i]);
  }
}

void add_values(float* sums, const float* values, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    sums[i] += values[i];
  }
}

// Calls use(input pixel, first row of the matrix) for each tap of an output pixel's window.
template <typename Use>
void for_each_tap(const Layer& conv, int pixel, const Use& use) {
  const Shape in = conv.input;
  for (int tap = 0; tap < conv.window * conv.window; ++tap) {
    const int y = pixel / in.width + tap / conv.window - conv.window / 2;
    const int x = pixel % in.width + tap % conv.window - conv.window / 2;
    if (y >= 0 && y < in.height && x >= 0 && x < in.width) {
      use(y * in.width + x, tap * in.channels);
    }
  }
}

// The index of the input that a pooling layer's output takes.
int pooled_index(const Layer& pool, const Values& input, int output) {
  const int channels = pool.input.channels;
  const int top = output / channels / pool.output.width * pool.window;
  const int left = output / channels % pool.output.width * pool.window;
  int best = -1;
  for (int y = top; y < top + pool.window; ++y) {
    for (int x = left; x < left + pool.window; ++x) {
      const int at = (y * pool.input.width + x) * channels + output % channels;
      best = best < 0 || input[at] > input[best] ? at : best;
    }
  }
  return best;
}

void conv_forward(const Layer& conv, const float* matrix, const Values& input, Values& output) {
  const int ins = conv.input.channels;
  const int outs = conv.output.channels;
  for (int pixel = 0; pixel < conv.output.pixels(); ++pixel) {
    float* chains = &output[pixel * outs];
    std::copy_n(matrix + conv.fan_in() * outs, outs, chains);
    for_each_tap(conv, pixel, [&](int source, int row) {
      for (int c = 0; c < ins; ++c) {
        extend_chains(chains, outs, input[source * ins + c], matrix + (row + c) * outs, 1);
      }
    });
  }
}

void conv_backward(const Layer& conv, const float* matrix, const Values& input, const Values& above,
                   Values& below, float* shard_gradient) {
  const int ins = conv.input.channels;
  const int outs = conv.output.channels;
  Values own(conv.end_offset() - conv.offset);
  for (int pixel = 0; pixel < conv.output.pixels(); ++pixel) {
    const float* gradient = &above[pixel * outs];
    for_each_tap(conv, pixel, [&](int source, int row) {
      for (int c = 0; c < ins; ++c) {
        extend_chains(&own[(row + c) * outs], outs, input[source * ins + c], gradient, 1);
      }
      for (int out = 0; out < outs; ++out) {
        extend_chains(&below[source * ins], ins, gradient[out], matrix + row * outs + out, outs);
      }
    });
    add_values(&own[conv.fan_in() * outs], gradient, outs);
  }
  add_values(shard_gradient, own.data(), own.size());
}

void linear_forward(const Layer& linear, const float* matrix, const Values& input, Values& output) {
  const int ins = linear.fan_in();
  const int outs = linear.output.channels;
  std::copy_n(matrix + ins * outs, outs, output.begin());
  for (int first = 0; first < ins; first += linear_segment) {
    Values chains(outs);
    for (int in = first; in < std::min(ins, first + linear_segment); ++in) {
      extend_chains(chains.data(), outs, input[in], matrix + in * outs, 1);
    }
    add_values(output.data(), chains.data(), outs);
  }
}

void linear_backward(const Layer& linear, const float* matrix, const Values& input,
                     const Values& above, Values& below, float* shard_gradient) {
  const int ins = linear.fan_in();
  const int outs = linear.output.channels;
  for (int in = 0; in < ins; ++in) {
    extend_chains(shard_gradient + in * outs, outs, input[in], above.data(), 1);
  }
  add_values(shard_gradient + ins * outs, above.data(), outs);
  for (int out = 0; out < outs; ++out) {
    extend_chains(below.data(), ins, above[out], matrix + out, outs);
  }
}

// One example's way through the model.
class Passage {
 public:
  // Without a step there is no dropout.
  Passage(const Model& model, const Values& weights, const Step* step, uint32_t example)
      : model_(model), weights_(weights), step_(step), example_(example) {}

  Values forward(const Dataset& data, const Examples& examples) {
    values_.assign(1, Values(data.shape.size()));
    data.load(examples, example_, values_[0].data());
    for (size_t index = 0; index < model_.layers.size(); ++index) {
      values_.push_back(output_of(index));
    }
    return values_.back();
  }

  void backward(Values gradient, float* shard_gradient) const {
    for (size_t index = model_.layers.size(); index-- > 0;) {
      gradient = input_gradient(index, gradient, shard_gradient);
    }
  }

 private:
  float kept(size_t index, int element) const {
    return step_ == nullptr ? 1.0F
                            : dropout_factor(dropout_key(step_->dropout_key, example_, index),
                                             element, model_.layers[index].rate);
  }

  Values output_of(size_t index) const {
    const Layer& layer = model_.layers[index];
    const Values& input = values_[index];
    Values output(layer.output.size());
    if (layer.has_weights()) {
      const auto pass = layer.kind == LayerKind::conv ? conv_forward : linear_forward;
      pass(layer, &weights_[layer.offset], input, output);
      return output;
    }
    for (int at = 0; at < layer.output.size(); ++at) {
      if (layer.kind == LayerKind::pool) {
        output[at] = input[pooled_index(layer, input, at)];
      } else {
        output[at] = layer.kind == LayerKind::relu ? relu(input[at]) : input[at] * kept(index, at);
      }
    }
    return output;
  }

  Values input_gradient(size_t index, const Values& above, float* shard_gradient) const {
    const Layer& layer = model_.layers[index];
    const Values& input = values_[index];
    Values below(input.size());
    if (layer.has_weights()) {
      const auto pass = layer.kind == LayerKind::conv ? conv_backward : linear_backward;
      pass(layer, &weights_[layer.offset], input, above, below, shard_gradient + layer.offset);
      return below;
    }
    for (int at = 0; at < layer.output.size(); ++at) {
      if (layer.kind == LayerKind::pool) {
        below[pooled_index(layer, input, at)] = above[at];
      } else if (layer.kind == LayerKind::relu) {
        below[at] = input[at] > 0 ? above[at] : 0.0F;
      } else {
        below[at] = above[at] * kept(index, at);
      }
    }
    return below;
  }

  const Model& model_;
  const Values& weights_;
  const Step* step_;
  uint32_t example_;
  std::vector<Values> values_;  // each layer's input, then the logits
};

class ReferenceBackend final : public HostBackend {
 public:
  using HostBackend::HostBackend;

  std::string kernels() const override { return "scalar"; }
  void set_state(const State& state) override { state_ = state; }
  State state() override { return state_; }

  void compute_gradients(const Step& step, float* sums) override {
    const size_t size = model().gradient_size();
    for (const Range subtree : subtrees_of(plan().own_shards)) {
      Values shards(size * subtree.size());
      pool().run(subtree.size(), [&](int task, int /*thread*/) {
        compute_shard(step, subtree.begin + task, &shards[task * size]);
      });
      add_shards(shards.data(), size, subtree.size(), size);
      sums = std::copy_n(shards.begin(), size, sums);
    }
  }

  void apply(const Update& update, const float* gradient) override {
    auto& [weights, first, second] = state_;
    for (size_t at = 0; at < weights.size(); ++at) {
      if (update.optimizer == Optimizer::sgd) {
        sgd_update(update, gradient[at], weights[at], first[at]);
      } else {
        adamw_update(update, gradient[at], weights[at], first[at], second[at]);
      }
    }
  }

  std::vector<Prediction> evaluate(Range examples) override {
    std::vector<Prediction> predictions(examples.size());
    pool().run(examples.size(), [&](int task, int /*thread*/) {
      const int example = examples.begin + task;
      const Values logits =
          Passage(model(), state_.weights, nullptr, example).forward(data(), data().test);
      predictions[task] =
          softmax_loss(logits.data(), model().classes(), data().test.labels[example], 1, nullptr);
    });
    return predictions;
  }

 private:
  void compute_shard(const Step& step, int shard, float* gradient) const {
    const Range positions = plan().examples_of(shard);
    for (int position = positions.begin; position < positions.end; ++position) {
      const uint32_t example = step.examples[position];
      Passage passage(model(), state_.weights, &step, example);
      Values logits = passage.forward(data(), data().train);
      gradient[model().parameter_count] +=
          softmax_loss(logits.data(), model().classes(), data().train.labels[example],
                       plan().batch_size, logits.data())
              .loss;
      passage.backward(logits, gradient);
    }
  }

  State state_;
};

}  // namespace

std::unique_ptr<Backend> make_reference_backend(const Plan& plan) {
  return std::make_unique<ReferenceBackend>(plan);
}

}  // namespace jobctl::trainer
