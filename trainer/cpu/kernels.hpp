#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "trainer/model/arithmetic.hpp"
#include "trainer/model/model.hpp"

// The vector kernels. A vector's lanes always hold different outputs, never parts of one sum, so
// the vector's width cannot change a result.
namespace jobctl::trainer {

// A buffer that a kernel writes whole vectors to has this many spare values at its end.
constexpr int most_lanes = 16;

// c[m][n] is one chain over k of a[a_rows[m] + a_terms[k]] * b[k][n]. The two tables of offsets
// make a convolution or a transposed matrix out of `a` without copying it.
struct Product {
  const float* a;
  std::span<const size_t> a_rows;
  std::span<const size_t> a_terms;
  const float* b;
  size_t b_stride;
  float* c;
  size_t c_stride;
  int columns;
  const float* start = nullptr;  // one row that the chains start from; else 0
  // Matrices laid out like c, which may be one of them. They are added to the finished chains.
  std::span<const float* const> addends = {};
};

// A matrix without its zeros. Row i has the entries from begins[i] up to ends[i].
struct SparseRows {
  float* values;
  uint32_t* offsets;  // an entry's place in the dense matrix that it is multiplied with
  uint32_t* begins;
  uint32_t* ends;
  int count;
};

// For each row i of `a` in turn, `columns` chains at c + c_rows[i], over the row's entries.
struct SparseProduct {
  SparseRows a;
  const float* b;
  float* c;
  const size_t* c_rows;
  int columns;
  bool continues_chains;  // those in c; else new chains from 0 are added to c
};

// Max pooling, then a ReLU if asked. With a window of 1 it is a plain ReLU.
struct Pooling {
  Shape input;
  Shape output;
  int window;
  bool has_relu;
};

struct Kernels {
  const char* name;
  void (*multiply)(const Product&);
  void (*multiply_sparse)(const SparseProduct&);
  // Lists the non-zeros of `rows.count` rows; an entry's offset is its column.
  void (*compress)(const float* dense, int columns, const SparseRows& rows);
  // `winners` gets, for each output, the place in its window that the gradient goes to, if any.
  void (*pool)(const Pooling&, const float* input, float* output, uint8_t* winners);
  void (*unpool)(const Pooling&, const float* above, const uint8_t* winners, float* below);
  void (*drop_out)(uint64_t key, float rate, const float* input, float* output, int count);
  void (*update)(const Update&, const float* gradient, float* weights, float* first_moment,
                 float* second_moment, size_t count);
};

// Those that this processor can run, fastest first.
std::vector<const Kernels*> usable_vector_kernels();

}  // namespace jobctl::trainer
