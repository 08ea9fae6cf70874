#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <string>
#include <string_view>

#include "trainer/model/backend.hpp"

namespace jobctl::trainer::card {

// Throws "cannot ACTION: the runtime's reason" unless it is a success.
void check(cudaError_t status, std::string_view action);

struct Card {
  std::string name;
  size_t memory_bytes = 0;
};

// Makes one of the visible cards the current one; the workers of a machine take them in turn.
// Throws, with the way out, if there is none that can train in this mode.
Card choose_card(Mode mode, int local_rank);

// From page-locked memory to the current card, in 10^9 bytes a second.
double measure_host_to_card_gb_per_s();

}  // namespace jobctl::trainer::card
