#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "trainer/model/arithmetic.hpp"
#include "trainer/model/dataset.hpp"
#include "trainer/model/model.hpp"
#include "trainer/model/shards.hpp"

namespace jobctl::trainer {

enum class Mode { exact, fast };

// What stays the same throughout a run. The model and the data outlive the backend.
struct Plan {
  const Model* model = nullptr;
  const Dataset* data = nullptr;
  Mode mode = Mode::exact;
  Optimizer optimizer = Optimizer::sgd;
  int batch_size = 0;  // of all workers together; every batch is full
  int shards = 0;      // a power of two
  Range own_shards;    // never empty
  int local_rank = 0;  // among the workers on this machine, for choosing a card
  int threads = 1;
  std::string kernels;  // the CPU's: auto, scalar, avx2 or avx512

  // Positions in the batch.
  Range examples_of(int shard) const { return part_of(batch_size, shards, shard); }
  Range own_examples() const {
    return {examples_of(own_shards.begin).begin, examples_of(own_shards.end - 1).end};
  }
};

// Each is laid out like the parameters.
struct State {
  std::vector<float> weights;
  std::vector<float> first_moment;   // SGD's velocity
  std::vector<float> second_moment;  // empty for SGD
};

struct Step {
  std::vector<uint32_t> examples;  // the whole batch, as indices into the training set
  uint64_t dropout_key = 0;        // the `step_key` of the function dropout_key
  Update update{};
};

// A device that trains. docs/trainer.md fixes the order of every sum in exact mode.
class Backend {
 public:
  virtual ~Backend() = default;

  // Single words for the log: "cpu" or "cuda"; "avx2", or the card's name.
  virtual std::string device() const = 0;
  virtual std::string kernels() const = 0;

  virtual void set_state(const State& state) = 0;
  virtual State state() = 0;

  // For a worker that has all shards: takes the steps in turn, and returns each one's sum of
  // losses. It gets at most steps_at_once() of them, so a card need not wait for the host.
  virtual std::vector<float> train(const std::vector<Step>& steps) = 0;
  virtual int steps_at_once() const { return 1; }

  // One step among several workers. `sums` gets Model::gradient_size() values for each of
  // subtrees_of(own_shards), one after another; `apply` then gets the sum over all shards.
  virtual void compute_gradients(const Step& step, float* sums) = 0;
  virtual void apply(const Update& update, const float* gradient) = 0;

  // One result for each of these test examples, without dropout. The range may be empty.
  virtual std::vector<Prediction> evaluate(Range examples) = 0;

  // Measures it, for --probe. Nothing without a card.
  virtual std::optional<double> host_to_card_gb_per_s() { return std::nullopt; }
};

using BackendFactory = std::function<std::unique_ptr<Backend>(const Plan&)>;

}  // namespace jobctl::trainer
