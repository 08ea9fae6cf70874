#pragma once

#include <cuda_runtime.h>

#include <array>
#include <cstdint>

#include "trainer/cuda/card.hpp"
#include "trainer/cuda/stream.hpp"

// A kernel is a struct of its arguments, with the code in its call operator.
namespace jobctl::trainer::card {

constexpr int ceiling_ratio(int amount, int unit) {
  return (amount + unit - 1) / unit;
}

// Small blocks spread even a few thousand threads over many multiprocessors.
constexpr int threads_of_plain_block = 128;
// Without this bound the compiler saves registers, and so waits for one load after another.
constexpr int plain_blocks_at_once = 4;

template <class Kernel>
__global__ void __launch_bounds__(threads_of_plain_block, plain_blocks_at_once)
    call_for_index(const __grid_constant__ Kernel kernel, int count) {
  const auto index = static_cast<int>(blockIdx.x * threads_of_plain_block + threadIdx.x);
  if (index < count) {
    kernel(index);
  }
}

template <class Kernel>
__global__ void __launch_bounds__(Kernel::threads, Kernel::blocks_at_once)
    call_for_block(const __grid_constant__ Kernel kernel) {
  extern __shared__ float4 shared_memory[];  // NOLINT(*-c-arrays,*-redundant-declaration)
  kernel(static_cast<int>(blockIdx.x), static_cast<int>(threadIdx.x),
         *reinterpret_cast<typename Kernel::Shared*>(shared_memory));
}

inline cudaLaunchConfig_t launch_config(const CardStream& stream, int blocks, int threads,
                                        size_t shared_bytes) {
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(blocks);
  config.blockDim = dim3(threads);
  config.dynamicSmemBytes = shared_bytes;
  config.stream = stream.get();
  return config;
}

// Calls kernel(index) for each index below `count`, in no order.
template <class Kernel>
void launch_each(const CardStream& stream, int count, const Kernel& kernel) {
  const cudaLaunchConfig_t config = launch_config(
      stream, ceiling_ratio(count, threads_of_plain_block), threads_of_plain_block, 0);
  check(cudaLaunchKernelEx(&config, call_for_index<Kernel>, kernel, count), "start a kernel");
}

// Calls kernel(block, thread, shared) in Kernel::threads threads of each block.
template <class Kernel>
void launch_blocks(const CardStream& stream, int blocks, const Kernel& kernel) {
  const cudaLaunchConfig_t config =
      launch_config(stream, blocks, Kernel::threads, sizeof(typename Kernel::Shared));
  check(cudaLaunchKernelEx(&config, call_for_block<Kernel>, kernel), "start a kernel");
}

}  // namespace jobctl::trainer::card
