#pragma once

#include <memory>
#include <new>
#include <span>
#include <vector>

#include "trainer/cpu/kernels.hpp"
#include "trainer/model/backend.hpp"

namespace jobctl::trainer {

// A vector that straddles two cache lines takes twice as long to load.
template <typename T>
struct CacheLineAllocator {
  using value_type = T;
  static constexpr std::align_val_t alignment{64};

  T* allocate(size_t count) { return static_cast<T*>(operator new(count * sizeof(T), alignment)); }
  void deallocate(T* memory, size_t /*count*/) { operator delete(memory, alignment); }
  bool operator==(const CacheLineAllocator&) const = default;
};
using Buffer = std::vector<float, CacheLineAllocator<float>>;

// 0, step, 2 step, ...
inline std::vector<size_t> multiples_of(size_t step, size_t count) {
  std::vector<size_t> offsets(count);
  for (size_t i = 0; i < count; ++i) {
    offsets[i] = i * step;
  }
  return offsets;
}

// What a stage is built for.
struct StageSetup {
  const Plan& plan;
  const Kernels& kernels;
  const float* weights;  // all parameters
  int slots;             // how many examples a thread has between forward and backward
  bool needs_input_gradient;
};

// The examples that a thread hands to a stage. Their values lie one after another.
struct Visit {
  const Step* step;  // null in evaluation
  int thread;
  int slot;      // the first one's place among those that the thread has
  int position;  // and in the batch
  int count;
};

// A layer, or two fused, for the vector kernels. It keeps what its backward pass needs.
class Stage {
 public:
  virtual ~Stage() = default;

  virtual void forward(const Visit& visit, const float* input, float* output) = 0;
  // Examples come in the batch's order, and those of one shard to one thread.
  virtual void backward(const Visit& visit, const float* above, float* below) = 0;

  // Its parameters, in blocks that threads can work on apart.
  virtual std::vector<Range> blocks() const { return {}; }
  // Writes a block's part of a subtree's gradient; `gradient` is the whole of that.
  virtual void sum_gradient(int /*block*/, Range /*subtree*/, int /*thread*/, float* /*gradient*/) {
  }
  virtual void weights_changed(int /*block*/) {}
};

// A convolution takes one example a visit. After pooling, at most a quarter of its gradient is not
// zero.
std::unique_ptr<Stage> make_conv_stage(const StageSetup& setup, const Layer& layer, bool is_pooled);
std::unique_ptr<Stage> make_linear_stage(const StageSetup& setup, const Layer& layer);
std::unique_ptr<Stage> make_pooling_stage(const StageSetup& setup, const Pooling& pooling);
std::unique_ptr<Stage> make_dropout_stage(const StageSetup& setup, const Layer& layer, int index);

}  // namespace jobctl::trainer
