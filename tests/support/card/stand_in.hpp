#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>
#include <string_view>

// What the stand-ins for the runtime, cuDNN and cuBLAS share. These variables describe the card:
//   STAND_IN_CAPABILITY  such as 75; by default 90
//   STAND_IN_MEMORY      in bytes; by default 8 GiB
//   STAND_IN_DRIVER      its CUDA version, such as 12040; 0 is no driver
//   STAND_IN_ENGINES     "nondeterministic": cuDNN has no others
namespace jobctl::stand_in {

long setting(const char* name, long otherwise);

// Ends the program, as a fault on a card ends its context.
[[noreturn]] void fault(std::string_view what);

// Work runs only when the host waits for it.
cudaError_t queue_work(cudaStream_t stream, const std::function<void()>& work);

// The card's arrays lie between unmapped pages and start as NaN. The host cannot touch them.
bool is_on_card(const void* first, size_t bytes);
// A card aligns these to 256 bytes. Here they end at a page instead.
bool starts_array(const void* pointer);
void with_card_memory(const std::function<void()>& work);

}  // namespace jobctl::stand_in
