#pragma once

#include <optional>
#include <string>

#include "common/base/time.hpp"
#include "trainer/data/load.hpp"
#include "trainer/model/recipe.hpp"

namespace jobctl::trainer {

enum class Device { automatic, cpu, cuda };

struct Options {
  DataOptions data;
  std::string model;  // empty: cnn for images, else mlp

  Recipe recipe;  // but for what depends on the following
  double epochs = 5;
  std::optional<int64_t> steps;
  double base_lr = 0;
  LrScaling lr_scaling = LrScaling::none;
  std::optional<int> base_batch;
  std::optional<int64_t> warmup_steps;

  Device device = Device::automatic;
  Mode mode = Mode::exact;
  std::string kernels = "auto";
  std::optional<int> threads;
  Seconds slow_after{5};
  Seconds worker_timeout{600};

  std::string checkpoint_dir;
  std::string output_dir;
  std::optional<int64_t> checkpoint_every;
  std::optional<int64_t> stop_after;
  int64_t log_every = 50;
  std::optional<int64_t> eval_every;
  bool probe = false;
};

// Nothing if it has printed the help or the version. Throws bad_input.
std::optional<Options> parse_options(int argc, const char* const* argv);

Recipe complete_recipe(const Options& options, size_t example_count);

// As the options spell them.
std::string name_of(Optimizer optimizer);
std::string name_of(Schedule schedule);
std::string name_of(LrScaling scaling);
std::string name_of(Mode mode);

}  // namespace jobctl::trainer
