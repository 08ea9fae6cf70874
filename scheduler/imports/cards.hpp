#pragma once

#include <string_view>

#include "common/base/json_fwd.hpp"
#include "scheduler/imports/ranks.hpp"

// Each gives a fingerprint's `gpus` section.
namespace jobctl::imports {

// "T4", "T4:2" or "none". Throws bad_input.
Json cards_as_typed(std::string_view typed);

// The cards that nvidia-smi or a framework names in these lines; null if there are none.
Json cards_named_in(const Rank& rank);

}  // namespace jobctl::imports
