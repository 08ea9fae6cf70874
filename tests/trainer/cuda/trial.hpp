#pragma once

#include <memory>
#include <string>
#include <vector>

#include "trainer/model/recipe.hpp"

// These tests are linked twice: with the stand-in card, and with the real libraries.
namespace jobctl::trainer::card {

struct TrialSettings {
  std::string model;
  Shape shape{6, 5, 1};
  int batch_size = 8;
  int shards = 4;
  Optimizer optimizer = Optimizer::sgd;
  int classes = 5;
  bool has_bytes = true;
};

// A small training, with data that can be learnt.
class Trial {
 public:
  explicit Trial(const TrialSettings& settings);

  const Model& model() const { return model_; }
  Range test_examples() const { return {0, static_cast<int>(data_.test.count())}; }
  // With biases that are not zero, or a kernel could forget them.
  State start() const;
  std::vector<Step> steps(int first, int count) const;

  std::unique_ptr<Backend> on_cpu() const;
  std::unique_ptr<Backend> on_card(Mode mode, int worker = 0, int workers = 1) const;
  // From this state on, as so many workers that share the card. Gives the last one's state.
  State train_together(Mode mode, int workers, const State& state, const std::vector<Step>& steps,
                       std::vector<float>& losses) const;

 private:
  Plan plan(Mode mode, int worker, int workers) const;

  Dataset data_;
  Model model_;
  Recipe recipe_;
};

// The index of the first value whose bits differ, or -1.
ptrdiff_t first_difference(const std::vector<float>& a, const std::vector<float>& b);
void check_same_bits(const State& a, const State& b);

}  // namespace jobctl::trainer::card
