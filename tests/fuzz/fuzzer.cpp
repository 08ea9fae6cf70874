// libFuzzer's entry points. FUZZ_TARGET names the target; without it, each target's seeds are
// written to a folder of its name in the current one.

#include <algorithm>
#include <cstdlib>

#include "common/base/environment.hpp"
#include "tests/fuzz/targets.hpp"

namespace {

using namespace jobctl;

[[noreturn]] void write_seeds() {
  for (const fuzz::Target& target : fuzz::all_targets()) {
    make_folder(target.name);
    for (size_t i = 0; i < target.seeds.size(); ++i) {
      replace_file(fmt::format("{}/seed-{}", target.name, i), target.seeds[i],
                   Durability::process_crash);
    }
  }
  std::quick_exit(0);
}

fuzz::Target chosen_target() {
  const auto targets = fuzz::all_targets();
  const std::string name = own_variable("FUZZ_TARGET");
  if (name.empty()) {
    write_seeds();
  }
  const auto found = std::ranges::find(targets, name, &fuzz::Target::name);
  if (found == targets.end()) {
    throw bad_input("there is no target '{}'", name);
  }
  return *found;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static const fuzz::Target target = chosen_target();
  target.read({data, size});
  return 0;
}
