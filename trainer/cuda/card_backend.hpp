#pragma once

#include <memory>

#include "trainer/cuda/workbench.hpp"

namespace jobctl::trainer::card {

using NetworkBuilder = Stages (*)(Workbench&);

std::unique_ptr<Backend> make_card_backend(const Plan& plan, NetworkBuilder build);

}  // namespace jobctl::trainer::card
