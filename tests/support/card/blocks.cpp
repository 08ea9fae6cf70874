#include <algorithm>
#include <cstring>
#include <random>
#include <vector>

#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>

#include "tests/support/card/device.hpp"
#include "tests/support/card/stand_in.hpp"

namespace jobctl::trainer::card {

// What a block gets without asking for more.
float4 shared_memory[48 * 1024 / sizeof(float4)];  // NOLINT(*-c-arrays): as kernels declare it

}  // namespace jobctl::trainer::card

namespace jobctl::stand_in {

uint3 thread_index;
uint3 block_index;

namespace {

using boost::context::fiber;
using trainer::card::shared_memory;

fiber* block_runner = nullptr;  // where a thread goes at a barrier
std::mt19937 coin;

// Each thread runs alone from one barrier to the next, so one that is missing always shows.
void run_with_barriers(const std::vector<unsigned>& order, const std::function<void()>& thread) {
  static boost::context::pooled_fixedsize_stack stacks(64 * 1024);
  std::vector<fiber> threads;
  threads.reserve(order.size());
  for (size_t i = 0; i < order.size(); ++i) {
    threads.emplace_back(std::allocator_arg, stacks, [&](fiber&& runner) {
      block_runner = &runner;
      thread();
      return std::move(runner);
    });
  }
  for (size_t waiting = order.size(); waiting != 0;) {
    waiting = 0;
    for (const unsigned index : order) {
      thread_index = {index, 0, 0};
      threads[index] = std::move(threads[index]).resume();
      waiting += threads[index] ? 1 : 0;
    }
    if (waiting != 0 && waiting != order.size()) {
      fault("some threads of a block have ended while others wait at a barrier");
    }
  }
  block_runner = nullptr;
}

void run_block(const std::vector<unsigned>& order, size_t shared_bytes,
               const std::function<void()>& thread) {
  if (shared_bytes == 0) {
    for (const unsigned index : order) {
      thread_index = {index, 0, 0};
      thread();
    }
    return;
  }
  auto* const bytes = reinterpret_cast<char*>(shared_memory);
  const size_t watched = std::min(shared_bytes + 1024, sizeof shared_memory);
  std::memset(bytes, 0xff, watched);
  run_with_barriers(order, thread);
  if (std::any_of(bytes + shared_bytes, bytes + watched,
                  [](char byte) { return byte != '\xff'; })) {
    fault("a block has written beyond its shared memory");
  }
}

std::vector<unsigned> indices(unsigned count, bool backwards) {
  std::vector<unsigned> order(count);
  for (unsigned i = 0; i < count; ++i) {
    order[i] = backwards ? count - 1 - i : i;
  }
  return order;
}

}  // namespace

void await_block() {
  fiber* const runner = block_runner;
  if (runner == nullptr) {
    fault("a barrier in a kernel without shared memory");
  }
  *runner = std::move(*runner).resume();
  block_runner = runner;
}

cudaError_t queue_kernel(const cudaLaunchConfig_t& config, const std::function<void()>& thread) {
  const dim3 grid = config.gridDim;
  const dim3 block = config.blockDim;
  if (grid.x == 0 || grid.x > INT32_MAX || block.x == 0 || block.x > 1024 ||
      grid.y * grid.z * block.y * block.z != 1 || config.dynamicSmemBytes > sizeof shared_memory) {
    return cudaErrorInvalidConfiguration;
  }
  return queue_work(config.stream, [=] {
    const bool backwards = coin() % 2 == 1;  // no result may depend on the order
    const std::vector<unsigned> order = indices(block.x, backwards);
    for (const unsigned index : indices(grid.x, backwards)) {
      block_index = {index, 0, 0};
      run_block(order, config.dynamicSmemBytes, thread);
    }
  });
}

}  // namespace jobctl::stand_in
