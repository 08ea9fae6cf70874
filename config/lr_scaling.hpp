#pragma once

#include <optional>
#include <string>

#include "config/document.hpp"
#include "config/job.hpp"
#include "config/prepare.hpp"

namespace jobctl::config {

// Lays a map, or an option's `sqrt,base_batch=256`, over what the job has; `none` removes it.
void read_lr_scaling(std::optional<LrScaling>& scaling, const Node& node);

// Gives the job's command the scaled rate, if it asks for that, and says so in `notes`.
std::optional<ScaledLr> scale_learning_rate(Job& job, Strings& notes);

}  // namespace jobctl::config
