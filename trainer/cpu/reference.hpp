#pragma once

#include "trainer/model/backend.hpp"

namespace jobctl::trainer {

// Exact mode as plain scalar loops, one example at a time. Every other backend is held against it,
// so it shares no kernel with them, and skips no term but the padding.
std::unique_ptr<Backend> make_reference_backend(const Plan& plan);

}  // namespace jobctl::trainer
