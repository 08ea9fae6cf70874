#pragma once

#include <library_types.h>

#include <memory>

#include "trainer/cuda/memory.hpp"
#include "trainer/cuda/stream.hpp"

struct cublasContext;

namespace jobctl::trainer::card {

// A matrix in bf16 that is stored row by row, or its transpose.
struct Factor {
  const void* values;
  int stored_rows;
  int stored_columns;
  bool is_transposed = false;

  Factor transposed() const { return {values, stored_rows, stored_columns, !is_transposed}; }
  int rows() const { return is_transposed ? stored_columns : stored_rows; }
  int columns() const { return is_transposed ? stored_rows : stored_columns; }
};

// cuBLAS's state for the work on one stream. With a workspace of its own, its results repeat.
class CublasHandle {
 public:
  CublasHandle(const CardStream& stream, CardMemory& memory);

  // Sums in float32. The product is stored row by row, as CUDA_R_16BF or CUDA_R_32F.
  void multiply(const Factor& left, const Factor& right, void* product, cudaDataType type) const;

 private:
  std::shared_ptr<cublasContext> handle_;
};

}  // namespace jobctl::trainer::card
