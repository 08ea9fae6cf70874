#pragma once

#include <optional>

#include "common/base/environment.hpp"
#include "common/base/files.hpp"
#include "trainer/model/recipe.hpp"

namespace jobctl::trainer {

// All that decides the weights, by the names of the options. Workers must agree on it, and a
// checkpoint resumes only under the same.
StringMap configuration_of(const Model& model, const Dataset& data, const Recipe& recipe,
                           Mode mode);

struct Checkpoint {
  int64_t step = 0;  // how many are done
  State state;
};

// The one checkpoint of a folder, which each save replaces atomically.
class CheckpointFile {
 public:
  // Makes the folder, so that a bad one shows before the training and not after.
  CheckpointFile(const fs::path& folder, const Model& model, StringMap configuration);

  const fs::path& path() const { return path_; }
  // Nothing if there is none. Throws bad_input if it is damaged or of another configuration.
  std::optional<Checkpoint> load() const;
  void save(const Checkpoint& checkpoint) const;

 private:
  fs::path path_;
  const Model& model_;
  StringMap configuration_;
};

// Throws bad_input unless files can be made in it.
void prepare_folder(const fs::path& folder);

std::string weights_sha256(const Model& model, const std::vector<float>& weights);
// model.safetensors: the weights alone, and in its metadata how to prepare an input.
void save_model(const fs::path& folder, const Model& model, const Dataset& data,
                const std::vector<float>& weights);

}  // namespace jobctl::trainer
