#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>

#include "tests/support/card/stand_in.hpp"

namespace jobctl::stand_in {
namespace {

constexpr size_t page = 4096;
constexpr char poison = '\xff';  // NaN in float32 and bf16

struct Array {
  size_t bytes;
  char* pages;
  size_t page_bytes;
};

std::map<const char*, Array> arrays;
size_t bytes_in_use = 0;

size_t round_up(size_t amount, size_t unit) {
  return (amount + unit - 1) / unit * unit;
}

void protect_all(int access) {
  for (const auto& [start, array] : arrays) {
    ::mprotect(array.pages, array.page_bytes, access);
  }
}

bool is_poison(const char* first, const char* end) {
  return std::all_of(first, end, [](char byte) { return byte == poison; });
}

}  // namespace

bool is_on_card(const void* first, size_t bytes) {
  const auto* const at = static_cast<const char*>(first);
  const auto after = arrays.upper_bound(at);
  return after != arrays.begin() &&
         at + bytes <= std::prev(after)->first + std::prev(after)->second.bytes;
}

bool starts_array(const void* pointer) {
  return arrays.contains(static_cast<const char*>(pointer));
}

void with_card_memory(const std::function<void()>& work) {
  protect_all(PROT_READ | PROT_WRITE);
  work();
  protect_all(PROT_NONE);
}

}  // namespace jobctl::stand_in

namespace stand_in = jobctl::stand_in;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): ours are in our style

cudaError_t cudaMalloc(void** array, size_t bytes) {
  cudaDeviceProp card{};
  cudaGetDeviceProperties(&card, 0);
  if (stand_in::bytes_in_use + bytes > card.totalGlobalMem) {
    return cudaErrorMemoryAllocation;
  }
  const size_t page_bytes = stand_in::round_up(bytes, stand_in::page);
  void* const mapping = ::mmap(nullptr, page_bytes + 2 * stand_in::page, PROT_NONE,
                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) {
    return cudaErrorMemoryAllocation;
  }
  char* const pages = static_cast<char*>(mapping) + stand_in::page;
  ::mprotect(pages, page_bytes, PROT_READ | PROT_WRITE);
  // Of a library's large workspace only the ends, since touching fresh pages is slow.
  const size_t poisoned = page_bytes < (size_t{32} << 20U) ? page_bytes : stand_in::page;
  std::memset(pages, stand_in::poison, poisoned);
  std::memset(pages + page_bytes - stand_in::page, stand_in::poison, stand_in::page);
  ::mprotect(pages, page_bytes, PROT_NONE);
  char* const start = pages + page_bytes - stand_in::round_up(bytes, 16);
  stand_in::arrays[start] = {bytes, pages, page_bytes};
  stand_in::bytes_in_use += bytes;
  *array = start;
  return cudaSuccess;
}

cudaError_t cudaFree(void* pointer) {
  cudaDeviceSynchronize();
  const auto entry = stand_in::arrays.extract(static_cast<const char*>(pointer));
  if (entry.empty()) {
    stand_in::fault("cudaFree of what is no array");
  }
  const auto& [bytes, pages, page_bytes] = entry.mapped();
  ::mprotect(pages, page_bytes, PROT_READ);
  if (!stand_in::is_poison(pages, entry.key()) ||
      !stand_in::is_poison(entry.key() + bytes, pages + page_bytes)) {
    stand_in::fault("a kernel has written beside an array");
  }
  ::munmap(pages - stand_in::page, page_bytes + 2 * stand_in::page);
  stand_in::bytes_in_use -= bytes;
  return cudaSuccess;
}

cudaError_t cudaMallocHost(void** memory, size_t bytes) {
  *memory = std::malloc(bytes);
  return *memory == nullptr ? cudaErrorMemoryAllocation : cudaSuccess;
}

cudaError_t cudaFreeHost(void* memory) {
  std::free(memory);
  return cudaSuccess;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
