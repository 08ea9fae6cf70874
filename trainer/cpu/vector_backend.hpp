#pragma once

#include "trainer/cpu/kernels.hpp"
#include "trainer/model/backend.hpp"

namespace jobctl::trainer {

std::unique_ptr<Backend> make_vector_backend(const Plan& plan, const Kernels& kernels);

}  // namespace jobctl::trainer
