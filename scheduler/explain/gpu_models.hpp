#pragma once

#include <string_view>

namespace jobctl::explain {

// The maker's peak figures for one device as CUDA sees it.
struct GpuModel {
  std::string_view words;  // that its name has, in lower case
  double fp32_tflops = 0;
  double tensor_tflops = 0;  // dense fp16; 0 without tensor cores
  double capability = 0;
  int last_cuda = 0;  // the newest major version that runs on it; 0 if all do
};

// By a name as nvidia-smi prints it or a user types it; null if it is not known.
const GpuModel* find_gpu_model(std::string_view name);

}  // namespace jobctl::explain
