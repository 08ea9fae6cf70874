#pragma once

#include "common/base/json_fwd.hpp"
#include "config/prepare.hpp"

// The configuration that a job saved for itself, as Hydra does.
namespace jobctl::config {

// The fingerprint's `config`, dotted name -> text, from the {"yaml": TEXT} that a runner sends.
// Any other section is returned as it is.
Json config_section(const Json& sent);

// Adds the section's values to the run's params, below those that it has. Its identity stays.
void adopt_config(PreparedRun& run, const Json& section);

}  // namespace jobctl::config
