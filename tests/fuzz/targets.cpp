#include "tests/fuzz/targets.hpp"

#include "tests/support/scratch.hpp"

namespace jobctl::fuzz {
namespace {

const test::Scratch& scratch() {
  static const test::Scratch folder;
  return folder;
}

}  // namespace

const fs::path& scratch_folder() {
  return scratch().path();
}

fs::path as_file(std::string_view bytes) {
  return scratch().write("input", bytes);
}

std::vector<Target> all_targets() {
  std::vector<Target> targets;
  for (const auto& group : {metric_targets(), text_targets(), file_targets()}) {
    targets.insert(targets.end(), group.begin(), group.end());
  }
  return targets;
}

}  // namespace jobctl::fuzz
