#pragma once

#include "scheduler/explain/suspect.hpp"
#include "scheduler/explain/words.hpp"

// One rule for each cause. Those that take a Subject need only one run; a cause that shows in both
// ways has a rule of each kind. docs/causes.md lists them.
namespace jobctl::explain {

// input_rules.cpp
std::vector<Changed> changed_params(const Pair& pair);
Suspicion code_differs(const Pair& pair);
Suspicion params_differ(const Pair& pair);
Suspicion seed_differs(const Pair& pair);

// data_rules.cpp
Suspicion data_differs(const Pair& pair);
Suspicion data_ran_out(const Subject& subject);
Suspicion data_order_differs(const Pair& pair);

// software_rules.cpp
Suspicion packages_differ(const Pair& pair);
Suspicion packages_clash(const Subject& subject);
Suspicion libraries_differ(const Pair& pair);
Suspicion variables_differ(const Pair& pair);

// arithmetic_rules.cpp
constexpr std::string_view instruction_set_variables =
    "ATEN_CPU_CAPABILITY MKL_ENABLE_INSTRUCTIONS MKL_CBWR MKL_DEBUG_CPU_TYPE ONEDNN_MAX_CPU_ISA "
    "DNNL_MAX_CPU_ISA OPENBLAS_CORETYPE NPY_DISABLE_CPU_FEATURES NPY_ENABLE_CPU_FEATURES "
    "OPENCV_CPU_DISABLE";
constexpr std::string_view precision_variables =
    "NVIDIA_TF32_OVERRIDE TORCH_ALLOW_TF32_CUBLAS_OVERRIDE JAX_ENABLE_X64 "
    "JAX_DEFAULT_MATMUL_PRECISION TF_ENABLE_AUTO_MIXED_PRECISION ONEDNN_DEFAULT_FPMATH_MODE "
    "DNNL_DEFAULT_FPMATH_MODE ACCELERATE_MIXED_PRECISION";
// Such a param is the precision rule's.
bool sets_precision(const Changed& param);
Suspicion threads_differ(const Pair& pair);
Suspicion instruction_set_differs(const Pair& pair);
Suspicion precision_differs(const Pair& pair);
Suspicion half_precision_fails(const Subject& subject);

// update_rules.cpp
// The two runs' worker counts, if they differ.
std::optional<std::pair<double, double>> differing_workers(const Pair& pair);
Suspicion global_batch_differs(const Pair& pair);
Suspicion loss_scale_differs(const Pair& pair);
Suspicion step_stride_differs(const Pair& pair);

// evaluation_rules.cpp
Suspicion evaluation_set_differs(const Pair& pair);
Suspicion evaluation_is_padded(const Subject& subject);

// worker_rules.cpp
Suspicion steps_repeat(const Subject& subject);
Suspicion worker_straggles(const Subject& subject);
Suspicion interconnect_is_slow(const Subject& subject);

// gpu_rules.cpp
Suspicion gpu_is_unused(const Subject& subject);
Suspicion gpu_may_be_unused(const Pair& pair);
Suspicion gpu_model_differs(const Pair& pair);
Suspicion gpu_is_shared(const Subject& subject);
Suspicion gpu_is_throttled(const Subject& subject);

// host_rules.cpp
Suspicion cores_differ(const Pair& pair);
Suspicion cores_are_short(const Subject& subject);
Suspicion storage_is_slow(const Subject& subject);
Suspicion shared_memory_is_short(const Subject& subject);

// noise_rule.cpp. It sees what the others have found, and lowers those that it outweighs.
Suspicion it_is_noise(const Pair& pair, std::vector<Suspect>& others, bool all_is_known);

}  // namespace jobctl::explain
