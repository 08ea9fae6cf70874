#include "scheduler/explain/gpu_models.hpp"

#include <algorithm>
#include <array>

#include "scheduler/explain/words.hpp"

namespace jobctl::explain {
namespace {

// The first match counts, so a variant stands before its family.
constexpr auto gpu_models = std::to_array<GpuModel>({
    {"k80", 4.37, 0, 3.7, 11},  // one of the board's two dies
    {"p4", 5.4, 0, 6.1, 12},
    {"p100 sxm2", 10.6, 0, 6.0, 12},
    {"p100", 9.3, 0, 6.0, 12},
    {"v100 pcie", 14.0, 112, 7.0, 12},
    {"v100", 15.7, 125, 7.0, 12},
    {"t4", 8.1, 65, 7.5},
    {"l4", 30.3, 121, 8.9},
    {"a10", 31.2, 125, 8.6},
    {"a100", 19.5, 312, 8.0},
    {"l40s", 91.6, 362, 8.9},
    {"h100 pcie", 51.2, 756, 9.0},
    {"h100 nvl", 60, 835, 9.0},
    {"h100", 66.9, 989, 9.0},
    {"h200", 66.9, 989, 9.0},
    {"3090", 35.6, 71, 8.6},
    {"4090", 82.6, 165, 8.9},
});

}  // namespace

const GpuModel* find_gpu_model(std::string_view name) {
  // These share a number with a listed card, and little else.
  if (has_listed_word(name, "laptop mig ti")) {
    return nullptr;
  }
  const std::string spaced = replace_all(to_lower(name), "rtx", "rtx ");
  const auto* found = std::ranges::find_if(gpu_models, [&](const GpuModel& model) {
    return std::ranges::all_of(split_words(model.words), [&](std::string_view word) {
      return has_listed_word(spaced, word);
    });
  });
  return found == gpu_models.end() ? nullptr : found;
}

}  // namespace jobctl::explain
