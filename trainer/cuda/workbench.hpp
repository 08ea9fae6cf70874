#pragma once

#include <array>
#include <memory>
#include <vector>

#include "trainer/cuda/card.hpp"
#include "trainer/cuda/memory.hpp"
#include "trainer/cuda/stream.hpp"

// The pointers in this file lead into the card's memory.
namespace jobctl::trainer::card {

struct CardExamples {
  const uint8_t* bytes;  // one of these two is null
  const float* floats;
  const int32_t* labels;
};

struct StepConstants {
  uint64_t dropout_key;
  Update update;
};

// The steps that the host has sent ahead. A replayed graph has fixed arguments, so each step
// takes its own from here and moves `next` on.
struct StepQueue {
  static constexpr int capacity = 32;

  int* next;
  StepConstants* constants;
  uint32_t* examples;  // this worker's, step after step
  float* losses;
};

// The step in progress.
struct CurrentStep {
  StepConstants* constants;
  uint32_t* examples;
  int32_t* labels;
};

struct Parameters {
  float* weights;
  float* first_moment;
  float* second_moment;  // null for SGD
  float* exchange;       // a gradient for each subtree on its way to the host, or their total back
};

// What all stages of a network share.
struct Workbench {
  explicit Workbench(Plan training);

  // For the work that the next stage need not wait for. Stages get them in turn.
  const CardStream& next_side_stream() { return sides[sides_taken++ % sides.size()]; }

  Plan plan;
  Card card;
  int examples;                 // this worker's of each batch; 0 if its shards are all empty
  int rows;                     // the examples that each stage has room for: those, or 1
  std::vector<Range> subtrees;  // counted from this worker's first shard

  CardMemory memory;
  CardStream main;
  std::array<CardStream, 4> sides;
  size_t sides_taken = 0;

  CardExamples train{};
  CardExamples test{};
  const float* mean = nullptr;
  const float* scale = nullptr;
  Prediction* predictions = nullptr;  // one for each test example
  StepQueue queue{};
  CurrentStep step{};
  Parameters parameters{};
};

struct Pass {
  bool is_training;
  Range test_examples;  // else these, at most Workbench::rows of them
};

// What becomes of the parameters.
enum class Finish {
  update,  // with this worker's own gradient
  share,   // nothing: its gradient goes to Parameters::exchange
  apply,   // update with the gradient in Parameters::exchange
  refresh  // nothing: the host has set them, and copies must follow
};

// A layer, a part of one, or several in one kernel. Each call only queues work.
class Stage {
 public:
  virtual ~Stage() = default;

  // Activations and their gradients flow on the main stream.
  virtual void forward(const Pass& /*pass*/) {}
  virtual void backward() {}
  // On the stage's side stream, so its parameters change while earlier stages still go backward.
  virtual void finish(Finish /*finish*/) {}
};

using Stages = std::vector<std::unique_ptr<Stage>>;

// The values between two stages.
template <class T>
struct Port {
  T* values;
  T* gradient;  // null if no parameters come before
};

}  // namespace jobctl::trainer::card
