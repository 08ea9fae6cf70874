#include "trainer/training/checkpoint.hpp"

#include <unistd.h>

#include "common/base/error.hpp"
#include "common/base/json.hpp"
#include "common/base/sha256.hpp"
#include "trainer/training/options.hpp"
#include "trainer/training/torch_layout.hpp"

namespace jobctl::trainer {
namespace {

constexpr std::string_view checkpoint_format = "jobctl-train 1";
constexpr const char* first_moment_prefix = "first_moment.";
constexpr const char* second_moment_prefix = "second_moment.";

// The step is in it, since a wrong one would resume without a sign.
std::string checksum_of(const TensorFile& file) {
  return sha256_hex(value_of(file.metadata, "step") + hash_of(file.tensors));
}

Strings differences_from(const StringMap& saved, const StringMap& configuration) {
  Strings differences;
  for (const auto& [name, value] : configuration) {
    if (const std::string before = value_of(saved, name); before != value) {
      differences.push_back(
          fmt::format("{} was {} and is {}", name, before.empty() ? "not set" : before, value));
    }
  }
  return differences;
}

}  // namespace

StringMap configuration_of(const Model& model, const Dataset& data, const Recipe& recipe,
                           Mode mode) {
  const auto text = [](auto value) { return fmt::format("{}", value); };
  StringMap configuration{{"--model", describe(model)},
                          {"--data", hash_of(data).substr(0, 16)},
                          {"--mode", name_of(mode)},
                          {"--seed", text(recipe.seed)},
                          {"--batch-size", text(recipe.batch_size)},
                          {"--shards", text(recipe.shards)},
                          {"--optimizer", name_of(recipe.optimizer)},
                          {"--lr", text(recipe.lr)},
                          {"--momentum", text(recipe.momentum)},
                          {"--weight-decay", text(recipe.weight_decay)},
                          {"--schedule", name_of(recipe.schedule)},
                          {"--warmup-steps", text(recipe.warmup_steps)}};
  if (recipe.optimizer == Optimizer::adamw) {
    configuration["--beta2"] = text(recipe.beta2);
  }
  // A run at a constant rate may be made longer.
  if (recipe.schedule != Schedule::constant) {
    configuration["--steps"] = text(recipe.steps);
  }
  return configuration;
}

void prepare_folder(const fs::path& folder) {
  std::error_code problem;
  fs::create_directories(folder, problem);
  if (!problem && ::access(folder.c_str(), W_OK | X_OK) != 0) {
    problem.assign(errno, std::generic_category());
  }
  if (problem) {
    throw bad_input("cannot write to the folder {}: {}", folder.native(), problem.message());
  }
}

CheckpointFile::CheckpointFile(const fs::path& folder, const Model& model, StringMap configuration)
    : path_(folder / "checkpoint.safetensors"),
      model_(model),
      configuration_(std::move(configuration)) {
  prepare_folder(folder);
}

std::optional<Checkpoint> CheckpointFile::load() const {
  if (!fs::exists(path_)) {
    return std::nullopt;
  }
  try {
    const TensorFile file = decode_safetensors(read_file(path_));
    const auto step = parse_integer(value_of(file.metadata, "step"));
    if (value_of(file.metadata, "writer") != checkpoint_format || !step) {
      throw bad_input("this version of jobctl-train did not write it");
    }
    if (value_of(file.metadata, "checksum") != checksum_of(file)) {
      throw bad_input("it is damaged, as its checksum does not match");
    }
    if (const Strings found = differences_from(file.metadata, configuration_); !found.empty()) {
      throw bad_input("it is of another configuration, where {}", join(found, ", "));
    }
    Checkpoint checkpoint{
        *step,
        {from_torch(model_, file.tensors), from_torch(model_, file.tensors, first_moment_prefix)}};
    if (value_of(configuration_, "--optimizer") == name_of(Optimizer::adamw)) {
      checkpoint.state.second_moment = from_torch(model_, file.tensors, second_moment_prefix);
    }
    return checkpoint;
  } catch (const Error& error) {
    throw bad_input(
        "cannot resume from {}: {}; to start anew, remove it or pass another "
        "--checkpoint-dir",
        path_.native(), error.what());
  }
}

void CheckpointFile::save(const Checkpoint& checkpoint) const {
  const State& state = checkpoint.state;
  TensorFile file{configuration_, to_torch(model_, state.weights)};
  for (const auto& [moment, prefix] : {std::pair(&state.first_moment, first_moment_prefix),
                                       std::pair(&state.second_moment, second_moment_prefix)}) {
    if (!moment->empty()) {
      std::ranges::move(to_torch(model_, *moment, prefix), std::back_inserter(file.tensors));
    }
  }
  file.metadata["format"] = "pt";
  file.metadata["writer"] = checkpoint_format;
  file.metadata["step"] = std::to_string(checkpoint.step);
  file.metadata["checksum"] = checksum_of(file);
  replace_file(path_, encode_safetensors(file), Durability::power_loss);
}

std::string weights_sha256(const Model& model, const std::vector<float>& weights) {
  return hash_of(to_torch(model, weights));
}

void save_model(const fs::path& folder, const Model& model, const Dataset& data,
                const std::vector<float>& weights) {
  const TensorFile file{{{"format", "pt"},
                         {"layers", describe(model)},
                         {"input_shape", describe(data.shape)},
                         {"input_mean", dump_json(data.mean)},
                         {"input_scale", dump_json(data.scale)}},
                        to_torch(model, weights)};
  replace_file(folder / "model.safetensors", encode_safetensors(file), Durability::power_loss);
}

}  // namespace jobctl::trainer
