#include "trainer/model/recipe.hpp"

#include <numbers>
#include <numeric>

namespace jobctl::trainer {
namespace {

// The C library's cos and pow differ between versions in the last bit, so these replace them.

// For x from 0 to pi.
double portable_cos(double x) {
  double series = 1;
  for (int n = 30; n > 0; n -= 2) {
    series = 1 - series * x * x / (n * (n - 1));
  }
  return series;
}

double whole_power(double base, int64_t exponent) {
  double result = 1;
  for (; exponent > 0; exponent /= 2, base *= base) {
    result *= exponent % 2 == 1 ? base : 1;
  }
  return result;
}

Update update_at(const Recipe& recipe, int64_t step) {
  const double lr = lr_at(recipe, step);
  if (recipe.optimizer == Optimizer::sgd) {
    return {.optimizer = Optimizer::sgd,
            .step_size = static_cast<float>(lr),
            .momentum = static_cast<float>(recipe.momentum),
            .weight_decay = static_cast<float>(recipe.weight_decay)};
  }
  // The corrections must match the rounded betas, which the moments are made with.
  const auto beta1 = static_cast<float>(recipe.momentum);
  const auto beta2 = static_cast<float>(recipe.beta2);
  return {.optimizer = Optimizer::adamw,
          .step_size = static_cast<float>(lr / (1 - whole_power(beta1, step + 1))),
          .momentum = beta1,
          .weight_decay = static_cast<float>(1 - lr * recipe.weight_decay),
          .beta2 = beta2,
          .variance_scale = static_cast<float>(1 / std::sqrt(1 - whole_power(beta2, step + 1))),
          .epsilon = 1e-8F};
}

}  // namespace

double scaled_lr(double lr, LrScaling rule, int batch_size, int base_batch) {
  if (rule == LrScaling::none) {
    return lr;
  }
  const double ratio = static_cast<double>(batch_size) / base_batch;
  return lr * (rule == LrScaling::linear ? ratio : std::sqrt(ratio));
}

double lr_at(const Recipe& recipe, int64_t step) {
  if (step < recipe.warmup_steps) {
    return recipe.lr * static_cast<double>(step + 1) / static_cast<double>(recipe.warmup_steps);
  }
  if (recipe.schedule == Schedule::constant) {
    return recipe.lr;
  }
  const double progress = static_cast<double>(step - recipe.warmup_steps) /
                          static_cast<double>(recipe.steps - recipe.warmup_steps);
  return recipe.lr * (1 + portable_cos(std::numbers::pi * progress)) / 2;
}

State initial_state(const Model& model, const Recipe& recipe) {
  const size_t count = model.parameter_count;
  return {initial_weights(model, recipe.seed), std::vector<float>(count),
          std::vector<float>(recipe.optimizer == Optimizer::adamw ? count : 0)};
}

std::vector<uint32_t> shuffled_indices(size_t count, uint64_t key) {
  std::vector<uint32_t> order(count);
  std::iota(order.begin(), order.end(), 0U);
  for (size_t left = count; left > 1; --left) {
    std::swap(order[left - 1], order[random_bits(key, left) % left]);
  }
  return order;
}

Step StepMaker::make(int64_t step) {
  Step made{.dropout_key = random_bits(stream_key(recipe_.seed, Stream::dropout), step),
            .update = update_at(recipe_, step)};
  made.examples.reserve(recipe_.batch_size);
  const uint64_t first = static_cast<uint64_t>(step) * recipe_.batch_size;
  for (uint64_t position = first; position < first + recipe_.batch_size; ++position) {
    if (order_.empty() || epoch_ != position / example_count_) {
      epoch_ = position / example_count_;
      order_ = shuffled_indices(example_count_,
                                random_bits(stream_key(recipe_.seed, Stream::order), epoch_));
    }
    made.examples.push_back(order_[position - epoch_ * example_count_]);
  }
  return made;
}

}  // namespace jobctl::trainer
