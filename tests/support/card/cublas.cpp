#include <cublas_v2.h>

#include "tests/support/card/bf16.hpp"
#include "tests/support/card/stand_in.hpp"

// cublasGemmEx as its manual defines it: by columns, with leading dimensions.

// NOLINTNEXTLINE(readability-identifier-naming): the library's header names it
struct cublasContext {
  cudaStream_t stream = nullptr;
  bool has_workspace = false;
};

namespace jobctl::stand_in {
namespace {

struct ColumnMajor {
  const void* values;
  cublasOperation_t operation;
  int rows;  // after the operation
  int columns;
  int leading;

  bool is_valid(size_t element_bytes) const {
    const int stored_rows = operation == CUBLAS_OP_N ? rows : columns;
    const size_t stored_columns = operation == CUBLAS_OP_N ? columns : rows;
    return rows > 0 && columns > 0 && leading >= stored_rows &&
           is_on_card(values, ((stored_columns - 1) * leading + stored_rows) * element_bytes);
  }
  float at(int row, int column) const {
    const int index = operation == CUBLAS_OP_N ? column * leading + row : row * leading + column;
    return from_bf16(static_cast<const uint16_t*>(values)[index]);
  }
};

void multiply_columns(const ColumnMajor& a, const ColumnMajor& b, float alpha, void* c,
                      cudaDataType type, int leading) {
  for (int column = 0; column < b.columns; ++column) {
    for (int row = 0; row < a.rows; ++row) {
      float sum = 0;
      for (int term = 0; term < a.columns; ++term) {
        sum += a.at(row, term) * b.at(term, column);
      }
      if (type == CUDA_R_32F) {
        static_cast<float*>(c)[column * leading + row] = alpha * sum;
      } else {
        static_cast<uint16_t*>(c)[column * leading + row] = to_bf16(alpha * sum);
      }
    }
  }
}

}  // namespace
}  // namespace jobctl::stand_in

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): ours are in our style

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  *handle = {stream, false};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, size_t bytes) {
  handle->has_workspace =
      jobctl::stand_in::starts_array(workspace) && jobctl::stand_in::is_on_card(workspace, bytes);
  return handle->has_workspace ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t /*handle*/, cublasMath_t /*mode*/) {
  return CUBLAS_STATUS_SUCCESS;
}

const char* cublasGetStatusString(cublasStatus_t status) {
  return status == CUBLAS_STATUS_NOT_SUPPORTED ? "not supported" : "an invalid value";
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t a_operation,
                            cublasOperation_t b_operation, int m, int n, int k, const void* alpha,
                            const void* a, cudaDataType a_type, int a_leading, const void* b,
                            cudaDataType b_type, int b_leading, const void* beta, void* c,
                            cudaDataType c_type, int c_leading, cublasComputeType_t compute_type,
                            cublasGemmAlgo_t /*algorithm*/) {
  using jobctl::stand_in::ColumnMajor;
  if (!handle->has_workspace) {
    jobctl::stand_in::fault("without a workspace for each stream, cuBLAS does not repeat");
  }
  if (a_type != CUDA_R_16BF || b_type != CUDA_R_16BF || compute_type != CUBLAS_COMPUTE_32F ||
      (c_type != CUDA_R_16BF && c_type != CUDA_R_32F) || *static_cast<const float*>(beta) != 0) {
    return CUBLAS_STATUS_NOT_SUPPORTED;
  }
  const ColumnMajor left{a, a_operation, m, k, a_leading};
  const ColumnMajor right{b, b_operation, k, n, b_leading};
  if (!left.is_valid(2) || !right.is_valid(2) ||
      !ColumnMajor{c, CUBLAS_OP_N, m, n, c_leading}.is_valid(c_type == CUDA_R_32F ? 4 : 2)) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  jobctl::stand_in::queue_work(handle->stream, [=, factor = *static_cast<const float*>(alpha)] {
    multiply_columns(left, right, factor, c, c_type, c_leading);
  });
  return CUBLAS_STATUS_SUCCESS;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
