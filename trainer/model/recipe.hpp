#pragma once

#include <cstdint>
#include <vector>

#include "trainer/model/backend.hpp"

namespace jobctl::trainer {

enum class Schedule { constant, cosine };
enum class LrScaling { none, linear, sqrt };

// With the model and the data, all that decides the weights.
struct Recipe {
  uint64_t seed = 0;
  int batch_size = 256;
  int shards = 16;
  int64_t steps = 0;
  Optimizer optimizer = Optimizer::sgd;
  double lr = 0;          // the peak, after scaling
  double momentum = 0.9;  // or AdamW's beta1
  double beta2 = 0.999;
  double weight_decay = 0;
  Schedule schedule = Schedule::cosine;
  int64_t warmup_steps = 0;
};

double scaled_lr(double lr, LrScaling rule, int batch_size, int base_batch);
// Steps count from 0.
double lr_at(const Recipe& recipe, int64_t step);

State initial_state(const Model& model, const Recipe& recipe);

// 0 to count - 1, in the order that the key decides.
std::vector<uint32_t> shuffled_indices(size_t count, uint64_t key);

// Makes any step from its number alone, which is why a checkpoint needs no generator's state.
// The epochs, each shuffled anew, form one sequence that is cut into full batches.
class StepMaker {
 public:
  StepMaker(const Recipe& recipe, size_t example_count)
      : recipe_(recipe), example_count_(example_count) {}

  Step make(int64_t step);

 private:
  Recipe recipe_;
  size_t example_count_;
  uint64_t epoch_ = 0;
  std::vector<uint32_t> order_;  // of that epoch
};

}  // namespace jobctl::trainer
