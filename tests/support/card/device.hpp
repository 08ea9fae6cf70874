#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <functional>

// A stand-in for a CUDA card. With this header first, a .cu file compiles as C++, and its kernels
// run on the CPU. It checks logic and memory; it says nothing of speed, nvcc or the real hardware.
namespace jobctl::stand_in {

extern uint3 thread_index;
extern uint3 block_index;

cudaError_t queue_kernel(const cudaLaunchConfig_t& config, const std::function<void()>& thread);
void await_block();

template <class... Parameters, class... Arguments>
cudaError_t launch(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                   const Arguments&... arguments) {
  static_assert((sizeof(Arguments) + ...) <= 4096, "older cards take no more");
  return queue_kernel(*config, [=] { kernel(arguments...); });
}

}  // namespace jobctl::stand_in

// NOLINTBEGIN(bugprone-reserved-identifier)
#undef __global__
#undef __device__
#undef __shared__
#undef __grid_constant__
#undef __launch_bounds__
#define __global__
#define __device__
#define __shared__
#define __grid_constant__
#define __launch_bounds__(...)
#define __syncthreads ::jobctl::stand_in::await_block
#define __umulhi(a, b) static_cast<uint32_t>(uint64_t{a} * (b) >> 32U)
#define threadIdx ::jobctl::stand_in::thread_index
#define blockIdx ::jobctl::stand_in::block_index
#define cudaLaunchKernelEx ::jobctl::stand_in::launch
// NOLINTEND(bugprone-reserved-identifier)
