#include "trainer/cpu/vector_backend.hpp"

#include <utility>

#include "trainer/cpu/host_backend.hpp"
#include "trainer/cpu/stage.hpp"

namespace jobctl::trainer {
namespace {

// Enough examples to pay for reading a large linear layer's weights once.
constexpr int examples_at_once = 32;

bool is_pooled(const std::vector<Layer>& layers, size_t index) {
  for (++index; !layers[index].has_weights(); ++index) {
    if (layers[index].kind == LayerKind::pool && layers[index].window > 1) {
      return true;
    }
  }
  return false;
}

// A thread takes a run of whole shards, some examples at a time. Each example passes the layers
// before the first linear one alone, so that its images stay in the cache; they pass the rest
// together.
class VectorBackend final : public HostBackend {
 public:
  VectorBackend(const Plan& given, const Kernels& kernels)
      : HostBackend(given),
        kernels_(kernels),
        weights_(model().parameter_count),
        losses_(plan().batch_size) {
    build_stages();
    int largest_image = 0;
    int largest_row = 0;
    bool is_flat = false;
    for (const Layer& layer : model().layers) {
      if (layer.kind == LayerKind::linear && !std::exchange(is_flat, true)) {
        flat_size_ = layer.input.size();
      }
      int& largest = is_flat ? largest_row : largest_image;
      largest = std::max({largest, layer.input.size(), layer.output.size()});
    }
    workspaces_.resize(plan().threads, {{Buffer(largest_image), Buffer(largest_image)},
                                        {Buffer(size_t{examples_at_once} * largest_row),
                                         Buffer(size_t{examples_at_once} * largest_row)}});
  }

  std::string kernels() const override { return kernels_.name; }

  void set_state(const State& state) override {
    std::ranges::copy(state.weights, weights_.begin());
    first_moment_ = state.first_moment;
    second_moment_ = state.second_moment;
    for (const Block& block : blocks_) {
      block.stage->weights_changed(block.index);
    }
  }

  State state() override {
    return {{weights_.begin(), weights_.end()}, first_moment_, second_moment_};
  }

  void compute_gradients(const Step& step, float* sums) override {
    const Range shards = plan().own_shards;
    const int rounds =
        std::max(1, plan().own_examples().size() / (examples_at_once * pool().size()));
    const int tasks = std::min(shards.size(), rounds * pool().size());
    pool().run(tasks, [&](int task, int thread) {
      const Range part = part_of(shards.size(), tasks, task);
      const int end = plan().examples_of(shards.begin + part.end - 1).end;
      for (int position = plan().examples_of(shards.begin + part.begin).begin; position < end;
           position += examples_at_once) {
        learn({&step, thread, 0, position, std::min(examples_at_once, end - position)});
      }
    });
    for (const Range subtree : subtrees_of(shards)) {
      for_each_block([&](const Block& block, int thread) {
        block.stage->sum_gradient(block.index, subtree, thread, sums);
      });
      sums[model().parameter_count] = loss_of(subtree);
      sums += model().gradient_size();
    }
  }

  void apply(const Update& update, const float* gradient) override {
    for_each_block([&](const Block& block, int /*thread*/) {
      const int first = block.parameters.begin;
      kernels_.update(update, gradient + first, &weights_[first], &first_moment_[first],
                      second_moment_.empty() ? nullptr : &second_moment_[first],
                      block.parameters.size());
      block.stage->weights_changed(block.index);
    });
  }

  std::vector<Prediction> evaluate(Range examples) override {
    std::vector<Prediction> predictions(examples.size());
    const int tasks = (examples.size() + examples_at_once - 1) / examples_at_once;
    const int classes = model().classes();
    pool().run(tasks, [&](int task, int thread) {
      const Range part = part_of(examples.size(), tasks, task);
      const float* logits = forward({nullptr, thread, 0, examples.begin + part.begin, part.size()});
      for (int i = part.begin; i < part.end; ++i, logits += classes) {
        predictions[i] =
            softmax_loss(logits, classes, data().test.labels[examples.begin + i], 1, nullptr);
      }
    });
    return predictions;
  }

 private:
  struct Block {
    Stage* stage;
    int index;
    Range parameters;
  };

  // A stage reads the one and writes the other, then they change places.
  struct BufferPair {
    Buffer current;
    Buffer next;
  };

  struct Workspace {
    BufferPair image;
    BufferPair rows;
  };

  void build_stages() {
    const std::vector<Layer>& layers = model().layers;
    for (size_t index = 0; index < layers.size(); ++index) {
      const bool is_flat = !flat_stages_.empty() || layers[index].kind == LayerKind::linear;
      auto& stages = is_flat ? flat_stages_ : image_stages_;
      Stage* stage = stages.emplace_back(make_stage(index)).get();
      for (int block = 0; const Range parameters : stage->blocks()) {
        blocks_.push_back({stage, block++, parameters});
      }
      stages_without_gradient_ += blocks_.empty() ? 1 : 0;
    }
  }

  // Moves `index` on if it takes two layers.
  std::unique_ptr<Stage> make_stage(size_t& index) const {
    const std::vector<Layer>& layers = model().layers;
    const Layer& layer = layers[index];
    const StageSetup setup{plan(), kernels_, weights_.data(), examples_at_once, !blocks_.empty()};
    if (layer.kind == LayerKind::conv) {
      return make_conv_stage(setup, layer, is_pooled(layers, index));
    }
    if (layer.kind == LayerKind::linear) {
      return make_linear_stage(setup, layer);
    }
    if (layer.kind == LayerKind::dropout) {
      return make_dropout_stage(setup, layer, static_cast<int>(index));
    }
    // ReLU and max pooling commute, in values and in gradients.
    const bool is_relu = layer.kind == LayerKind::relu;
    if (layers[index + 1].kind == (is_relu ? LayerKind::pool : LayerKind::relu)) {
      const Layer& next = layers[++index];
      return make_pooling_stage(setup,
                                {layer.input, next.output, layer.window * next.window, true});
    }
    return make_pooling_stage(setup, {layer.input, layer.output, layer.window, is_relu});
  }

  static Visit alone(const Visit& visit, int slot) {
    return {visit.step, visit.thread, slot, visit.position + slot, 1};
  }

  // Returns the logits. In evaluation a visit's position is the index of a test example.
  float* forward(const Visit& visit) {
    auto& [image, rows] = workspaces_[visit.thread];
    for (int slot = 0; slot < visit.count; ++slot) {
      float* row = &rows.current[slot * flat_size_];
      float* input = image_stages_.empty() ? row : image.current.data();
      if (visit.step == nullptr) {
        data().load(data().test, visit.position + slot, input);
      } else {
        data().load(data().train, visit.step->examples[visit.position + slot], input);
      }
      for (const auto& stage : image_stages_) {
        stage->forward(alone(visit, slot), image.current.data(),
                       stage == image_stages_.back() ? row : image.next.data());
        image.current.swap(image.next);
      }
    }
    for (const auto& stage : flat_stages_) {
      stage->forward(visit, rows.current.data(), rows.next.data());
      rows.current.swap(rows.next);
    }
    return rows.current.data();
  }

  void learn(const Visit& visit) {
    float* logits = forward(visit);
    for (int position = visit.position; position < visit.position + visit.count; ++position) {
      const int label = data().train.labels[visit.step->examples[position]];
      losses_[position] =
          softmax_loss(logits, model().classes(), label, plan().batch_size, logits).loss;
      logits += model().classes();
    }
    auto& [image, rows] = workspaces_[visit.thread];
    for (size_t index = flat_stages_.size(); index-- > 0;) {
      flat_stages_[index]->backward(visit, rows.current.data(), rows.next.data());
      rows.current.swap(rows.next);
    }
    for (int slot = 0; slot < visit.count; ++slot) {
      const float* above = &rows.current[slot * flat_size_];
      for (size_t index = image_stages_.size(); index-- > stages_without_gradient_;) {
        image_stages_[index]->backward(alone(visit, slot), above, image.next.data());
        image.current.swap(image.next);
        above = image.current.data();
      }
    }
  }

  float loss_of(Range subtree) const {
    std::vector<float> sums(subtree.size());
    for (int shard = subtree.begin; shard < subtree.end; ++shard) {
      const Range examples = plan().examples_of(shard);
      for (int position = examples.begin; position < examples.end; ++position) {
        sums[shard - subtree.begin] += losses_[position];
      }
    }
    add_shards(sums.data(), 1, subtree.size(), 1);
    return sums[0];
  }

  void for_each_block(const std::function<void(const Block&, int thread)>& use) {
    pool().run(static_cast<int>(blocks_.size()),
               [&](int block, int thread) { use(blocks_[block], thread); });
  }

  const Kernels& kernels_;
  Buffer weights_;
  std::vector<float> first_moment_;
  std::vector<float> second_moment_;
  std::vector<float> losses_;  // by position in the batch
  std::vector<std::unique_ptr<Stage>> image_stages_;
  std::vector<std::unique_ptr<Stage>> flat_stages_;
  size_t stages_without_gradient_ = 0;  // those before the first weights
  size_t flat_size_ = 0;                // of the first linear layer's input
  std::vector<Block> blocks_;
  std::vector<Workspace> workspaces_;  // for each thread
};

}  // namespace

std::unique_ptr<Backend> make_vector_backend(const Plan& plan, const Kernels& kernels) {
  return std::make_unique<VectorBackend>(plan, kernels);
}

}  // namespace jobctl::trainer
