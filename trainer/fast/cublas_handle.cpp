#include "trainer/fast/cublas_handle.hpp"

#include <cublas_v2.h>

#include "common/base/error.hpp"

namespace jobctl::trainer::card {
namespace {

// What NVIDIA advises for Hopper, which wants the most.
constexpr size_t cublas_workspace_bytes = size_t{32} << 20;

void check_cublas(cublasStatus_t status, std::string_view action) {
  if (status != CUBLAS_STATUS_SUCCESS) {
    throw failure("cannot {}: {}", action, cublasGetStatusString(status));
  }
}

cublasOperation_t operation_of(const Factor& factor) {
  return factor.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

}  // namespace

CublasHandle::CublasHandle(const CardStream& stream, CardMemory& memory) {
  cublasHandle_t made = nullptr;
  check_cublas(cublasCreate(&made), "start cuBLAS");
  handle_.reset(made, cublasDestroy);
  // In this order: setting the stream takes the workspace away.
  check_cublas(cublasSetStream(made, stream.get()), "start cuBLAS");
  check_cublas(cublasSetWorkspace(made, memory.allocate<char>(cublas_workspace_bytes),
                                  cublas_workspace_bytes),
               "start cuBLAS");
  check_cublas(cublasSetMathMode(made, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION),
               "start cuBLAS");
}

void CublasHandle::multiply(const Factor& left, const Factor& right, void* product,
                            cudaDataType type) const {
  constexpr float one = 1;
  constexpr float zero = 0;
  // cuBLAS stores by column, so it sees every matrix transposed, and the factors change places.
  check_cublas(
      cublasGemmEx(handle_.get(), operation_of(right), operation_of(left), right.columns(),
                   left.rows(), left.columns(), &one, right.values, CUDA_R_16BF,
                   right.stored_columns, left.values, CUDA_R_16BF, left.stored_columns, &zero,
                   product, type, right.columns(), CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
      "multiply matrices with cuBLAS");
}

}  // namespace jobctl::trainer::card
