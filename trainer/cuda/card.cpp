#include "trainer/cuda/card.hpp"

#include <algorithm>
#include <cstring>
#include <memory>

#include "common/base/error.hpp"
#include "common/base/time.hpp"
#include "trainer/cuda/memory.hpp"
#include "trainer/cuda/stream.hpp"

namespace jobctl::trainer::card {
namespace {

std::string cuda_version_text(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

int count_cards() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    int driver = 0;
    cudaDriverGetVersion(&driver);
    if (driver == 0) {
      throw failure("this machine has no NVIDIA driver");
    }
    throw failure(
        "the NVIDIA driver is for CUDA {0}, and the trainer was built with {1}; update the driver, "
        "or build with CUDA {0}",
        cuda_version_text(driver), cuda_version_text(CUDART_VERSION));
  }
  if (status == cudaErrorNoDevice || (status == cudaSuccess && count == 0)) {
    throw failure("no CUDA card is visible; a job sees only those that it asks for with --gpus");
  }
  check(status, "look for a CUDA card");
  return count;
}

}  // namespace

void check(cudaError_t status, std::string_view action) {
  if (status != cudaSuccess) {
    throw failure("cannot {}: {}", action, cudaGetErrorString(status));
  }
}

Card choose_card(Mode mode, int local_rank) {
  const int index = local_rank % count_cards();
  cudaDeviceProp card{};
  check(cudaGetDeviceProperties(&card, index), "ask the card what it is");
  const std::string name = card.name;
  const int capability = card.major * 10 + card.minor;
  if (capability < 75) {
    throw failure("the {} has compute capability {}.{}, and the trainer needs 7.5 or more", name,
                  card.major, card.minor);
  }
  if (mode == Mode::fast && capability < 80) {
    throw failure(
        "the {} has no bf16, which --mode fast needs (compute capability 8.0 or more); use "
        "--mode exact",
        name);
  }
  check(cudaSetDevice(index), "use the " + name);
  return {name, card.totalGlobalMem};
}

double measure_host_to_card_gb_per_s() {
  constexpr size_t bytes = size_t{64} << 20;
  constexpr int tries = 5;
  void* locked = nullptr;
  check(cudaMallocHost(&locked, bytes), "lock memory for a copy to the card");
  const std::unique_ptr<void, cudaError_t (*)(void*)> owner(locked, cudaFreeHost);
  std::memset(locked, 0x5a, bytes);
  CardMemory memory;
  auto* const target = memory.allocate<char>(bytes);
  const CardStream stream;
  Seconds best = Seconds::max();
  for (int i = 0; i < tries; ++i) {
    const auto start = SteadyClock::now();
    stream.upload(target, static_cast<const char*>(locked), bytes);
    stream.finish();
    best = std::min<Seconds>(best, SteadyClock::now() - start);
  }
  return bytes / 1e9 / best.count();
}

}  // namespace jobctl::trainer::card
