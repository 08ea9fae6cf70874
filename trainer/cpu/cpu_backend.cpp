#include "trainer/cpu/cpu_backend.hpp"

#include <algorithm>

#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "trainer/cpu/kernels.hpp"
#include "trainer/cpu/reference.hpp"
#include "trainer/cpu/vector_backend.hpp"

namespace jobctl::trainer {

std::vector<std::string> usable_kernels() {
  Strings names;
  for (const Kernels* kernels : usable_vector_kernels()) {
    names.emplace_back(kernels->name);
  }
  names.emplace_back("scalar");
  return names;
}

std::unique_ptr<Backend> make_cpu_backend(const Plan& plan) {
  const bool takes_any = plan.kernels.empty() || plan.kernels == "auto";
  for (const Kernels* kernels : usable_vector_kernels()) {
    if (takes_any || plan.kernels == kernels->name) {
      return make_vector_backend(plan, *kernels);
    }
  }
  if (takes_any || plan.kernels == "scalar") {
    return make_reference_backend(plan);
  }
  throw bad_input("--kernels {}: this processor cannot run them; it can run {}", plan.kernels,
                  join(usable_kernels(), ", "));
}

}  // namespace jobctl::trainer
