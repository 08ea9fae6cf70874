#include "trainer/front/siblings.hpp"

#include <unistd.h>

#include "common/base/error.hpp"
#include "common/base/process.hpp"
#include "trainer/training/launcher.hpp"
#include "trainer/training/messages.hpp"

namespace jobctl::trainer {
namespace {

bool is_installed(const fs::path& program) {
  return ::access(program.c_str(), X_OK) == 0;
}

// Empty if it can use a card.
std::string why_no_card(const fs::path& program) {
  if (!is_installed(program)) {
    return fmt::format("{} is missing; build jobctl where the CUDA toolkit is installed",
                       program.native());
  }
  const Captured check = run_and_capture({.argv = {program, "--check-device"}}, Seconds(120));
  if (check.succeeded()) {
    return "";
  }
  const std::string_view reason = trim(check.errors);
  return reason.empty() ? fmt::format("{} --check-device failed or hung", program.native())
                        : std::string(reason);
}

std::string device_suffix(const Options& options, const std::string& stem) {
  if (options.device == Device::cpu || options.kernels != "auto") {
    return "";
  }
  const bool is_fast = options.mode == Mode::fast;
  const char* suffix = is_fast ? "-fast" : "-cuda";
  const std::string obstacle = why_no_card(stem + suffix);
  if (obstacle.empty()) {
    return suffix;
  }
  if (is_fast || options.device == Device::cuda) {
    throw failure("{} needs a GPU: {}", is_fast ? "--mode fast" : "--device cuda", obstacle);
  }
  const std::string given_cards = own_variable("CUDA_VISIBLE_DEVICES");
  if (!given_cards.empty() && given_cards != "-1") {
    print_message(
        fmt::format("warning: a GPU is assigned, but this trains on the CPU: {}", obstacle));
  }
  return "";
}

}  // namespace

std::optional<fs::path> choose_sibling(const Options& options) {
  const std::string stem = own_program_folder() / "jobctl-train";
  const std::string program = stem + device_suffix(options, stem);
  const int64_t workers = launched_workers();
  if (workers <= 1) {
    return program == stem ? std::nullopt : std::optional<fs::path>(program);
  }
  if (!is_installed(program + "-mpi")) {
    throw failure(
        "{} workers were started, but {}-mpi is missing; build jobctl where MPI is "
        "installed, or start one worker",
        workers, program);
  }
  return program + "-mpi";
}

void hand_over(const fs::path& sibling, char** argv) {
  std::string name = sibling;
  argv[0] = name.data();
  ::execv(argv[0], argv);
  throw os_error("start", name);
}

}  // namespace jobctl::trainer
