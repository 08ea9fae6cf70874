#include <cstdio>
#include <cstdlib>
#include <string>

#include "tests/support/card/stand_in.hpp"

namespace jobctl::stand_in {

long setting(const char* name, long otherwise) {
  const char* const text = std::getenv(name);
  return text == nullptr ? otherwise : std::atol(text);
}

void fault(std::string_view what) {
  std::fprintf(stderr, "stand-in card: %.*s\n", static_cast<int>(what.size()), what.data());
  std::abort();
}

}  // namespace jobctl::stand_in

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): ours are in our style

cudaError_t cudaDriverGetVersion(int* version) {
  *version = static_cast<int>(jobctl::stand_in::setting("STAND_IN_DRIVER", CUDART_VERSION));
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  if (jobctl::stand_in::setting("STAND_IN_DRIVER", CUDART_VERSION) / 1000 < CUDART_VERSION / 1000) {
    return cudaErrorInsufficientDriver;
  }
  const char* const visible = std::getenv("CUDA_VISIBLE_DEVICES");
  *count = visible != nullptr && *visible == '\0' ? 0 : 1;
  return *count == 0 ? cudaErrorNoDevice : cudaSuccess;
}

cudaError_t cudaSetDevice(int index) {
  return index == 0 ? cudaSuccess : cudaErrorInvalidDevice;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* card, int index) {
  const auto capability = static_cast<int>(jobctl::stand_in::setting("STAND_IN_CAPABILITY", 90));
  *card = {};
  std::snprintf(card->name, sizeof card->name, "Stand-in card");
  card->major = capability / 10;
  card->minor = capability % 10;
  card->totalGlobalMem = jobctl::stand_in::setting("STAND_IN_MEMORY", 8L << 30);
  return cudaSetDevice(index);
}

const char* cudaGetErrorString(cudaError_t error) {
  static std::string text;
  text = "error " + std::to_string(error) + " of the stand-in card";
  return text.c_str();
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
