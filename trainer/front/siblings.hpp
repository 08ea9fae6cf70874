#pragma once

#include <optional>

#include "common/base/files.hpp"
#include "trainer/training/options.hpp"

namespace jobctl::trainer {

// jobctl-train is static, so that it starts in any container. What needs CUDA or MPI is in sibling
// programs beside it: jobctl-train[-cuda|-fast][-mpi].

// The one for these options and this launcher; nothing if jobctl-train trains by itself. Throws
// where the options ask for what this machine or this build lacks.
std::optional<fs::path> choose_sibling(const Options& options);

[[noreturn]] void hand_over(const fs::path& sibling, char** argv);

}  // namespace jobctl::trainer
