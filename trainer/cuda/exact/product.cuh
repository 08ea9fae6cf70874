#pragma once

#include "trainer/cuda/exact/matrix_view.cuh"
#include "trainer/cuda/launch.cuh"
#include "trainer/cuda/memory.hpp"

// A tiled matrix product in which each output is one chain of fused multiply-adds, in the order of
// its terms. The shape of the tiles therefore changes the speed and never the bits.
namespace jobctl::trainer::card {

constexpr int product_threads = 128;
constexpr int terms_of_tile = 16;

// The outputs of a block; each thread has 8 rows of them.
template <int tile_rows, int tile_columns>
struct Tile {
  static constexpr int rows = tile_rows;
  static constexpr int columns = tile_columns;
  static constexpr int own_rows = 8;
  static constexpr int own_columns = rows * columns / product_threads / own_rows;
};

// Along which the terms of a sum run in an operand.
enum class Terms { along_row, along_column };

template <Terms direction, class Layout>
struct Operand {
  MatrixView<Layout> view;

  // The rows or columns that it gives the product.
  int extent() const { return direction == Terms::along_row ? view.rows : view.columns; }
};

template <class Layout>
Operand<Terms::along_row, Layout> by_rows(const MatrixView<Layout>& view) {
  return {view};
}

template <class Layout>
Operand<Terms::along_column, Layout> by_columns(const MatrixView<Layout>& view) {
  return {view};
}

// An operand's tile in shared memory, [term][place]. The padding spreads it over the banks.
template <int extent>
using Panel = std::array<std::array<float, extent + 4>, terms_of_tile>;

// A thread's share of a panel, on its way there. It waits in registers while the last is
// multiplied.
template <Terms direction, int extent>
class PanelShare {
 public:
  __device__ explicit PanelShare(int thread) : thread_(thread) {}

  template <class Layout>
  __device__ void fetch(MatrixView<Layout> view, int first_place, int first_term, int end) {
    (direction == Terms::along_row ? view.columns : view.rows) = end;
    if (view.lies_in_quads) {
      fetch_quads<true>(view, first_place, first_term);
    } else {
      fetch_quads<false>(view, first_place, first_term);
    }
  }

  __device__ void store(Panel<extent>& panel) const {
#pragma unroll
    for (int i = 0; i < quads; ++i) {
      if constexpr (direction == Terms::along_column) {
        store_pack(&panel[term_of(i)][place_of(i)], held_[i]);
      } else {
#pragma unroll
        for (int j = 0; j < 4; ++j) {
          panel[term_of(i) + j][place_of(i)] = held_[i][j];
        }
      }
    }
  }

 private:
  static constexpr int quads = extent * terms_of_tile / 4 / product_threads;
  static constexpr int quads_of_line = (direction == Terms::along_row ? terms_of_tile : extent) / 4;

  template <bool at_once, class Layout>
  __device__ void fetch_quads(const MatrixView<Layout>& view, int first_place, int first_term) {
#pragma unroll
    for (int i = 0; i < quads; ++i) {
      const int place = first_place + place_of(i);
      const int term = first_term + term_of(i);
      held_[i] = direction == Terms::along_row ? view.template quad<at_once>(place, term)
                                               : view.template quad<at_once>(term, place);
    }
  }

  // Neighbouring threads take what lies side by side in memory.
  __device__ int line_of(int i) const {
    return i * (product_threads / quads_of_line) + thread_ / quads_of_line;
  }
  __device__ int within_line() const { return thread_ % quads_of_line * 4; }
  __device__ int place_of(int i) const {
    return direction == Terms::along_row ? line_of(i) : within_line();
  }
  __device__ int term_of(int i) const {
    return direction == Terms::along_row ? within_line() : line_of(i);
  }

  int thread_;
  std::array<Quad, quads> held_{};
};

// A matrix for each slice of the terms, one after another.
struct ProductOutput {
  float* values;
  Slices terms;
  const float* start = nullptr;  // of each column's chains; null is 0
};

template <class Shape, Terms left_terms, class LeftLayout, Terms right_terms, class RightLayout>
struct Product {
  static constexpr int threads = product_threads;
  static constexpr int blocks_at_once = Shape::own_columns == 8 ? 3 : 4;

  // Two of each, so that one barrier for each tile is enough.
  struct alignas(Quad) Shared {
    std::array<Panel<Shape::rows>, 2> left;
    std::array<Panel<Shape::columns>, 2> right;
  };
  using Sums = std::array<std::array<float, Shape::own_columns>, Shape::own_rows>;

  MatrixView<LeftLayout> left;
  MatrixView<RightLayout> right;
  ProductOutput output;
  int rows;
  int columns;
  Divisor row_tiles;
  Divisor column_tiles;

  __device__ void operator()(int block, int thread, Shared& shared) const {
    const auto [stripe, column_tile] = column_tiles.divide(block);
    const auto [slice, row_tile] = row_tiles.divide(stripe);
    const int first_row = row_tile * Shape::rows;
    const int first_column = column_tile * Shape::columns;
    const int row = thread / threads_across * 4;
    const int column = thread % threads_across * 4;
    const int begin = output.terms.start(slice);
    const int end = output.terms.start(slice + 1);

    Sums sums = starts(first_column + column);
    PanelShare<left_terms, Shape::rows> left_share(thread);
    PanelShare<right_terms, Shape::columns> right_share(thread);
    int filling = 0;
    for (int term = begin; term < end + terms_of_tile; term += terms_of_tile) {
      if (term < end) {
        left_share.fetch(left, first_row, term, end);
        right_share.fetch(right, first_column, term, end);
      }
      if (term > begin) {
        multiply(shared.left[1 - filling], shared.right[1 - filling], row, column, sums);
      }
      if (term < end) {
        left_share.store(shared.left[filling]);
        right_share.store(shared.right[filling]);
      }
      __syncthreads();
      filling = 1 - filling;
    }
    store(sums, output.values + slice * rows * columns, first_row + row, first_column + column);
  }

 private:
  static constexpr int threads_across = Shape::columns / Shape::own_columns;

  // A thread's rows and columns come in fours that lie far apart, so that a warp reads the panels
  // without a bank conflict.
  __device__ static constexpr int row_offset(int i) {
    return i / 4 * (threads / threads_across * 4) + i % 4;
  }
  __device__ static constexpr int column_offset(int j) {
    return j / 4 * (threads_across * 4) + j % 4;
  }

  __device__ Sums starts(int column) const {
    Sums sums{};
#pragma unroll
    for (int j = 0; j < Shape::own_columns; ++j) {
      const int at = column + column_offset(j);
      const float start = output.start != nullptr && at < columns ? output.start[at] : 0.0F;
#pragma unroll
      for (int i = 0; i < Shape::own_rows; ++i) {
        sums[i][j] = start;
      }
    }
    return sums;
  }

  __device__ static void multiply(const Panel<Shape::rows>& left_panel,
                                  const Panel<Shape::columns>& right_panel, int row, int column,
                                  Sums& sums) {
#pragma unroll
    for (int term = 0; term < terms_of_tile; ++term) {
      std::array<Quad, Shape::own_rows / 4> a;
      std::array<Quad, Shape::own_columns / 4> b;
#pragma unroll
      for (int i = 0; i < Shape::own_rows; i += 4) {
        a[i / 4] = load_pack<4>(&left_panel[term][row + row_offset(i)]);
      }
#pragma unroll
      for (int j = 0; j < Shape::own_columns; j += 4) {
        b[j / 4] = load_pack<4>(&right_panel[term][column + column_offset(j)]);
      }
#pragma unroll
      for (int i = 0; i < Shape::own_rows; ++i) {
#pragma unroll
        for (int j = 0; j < Shape::own_columns; ++j) {
          sums[i][j] = fmaf(a[i / 4][i % 4], b[j / 4][j % 4], sums[i][j]);
        }
      }
    }
  }

  __device__ void store(const Sums& sums, float* matrix, int row, int column) const {
#pragma unroll
    for (int i = 0; i < Shape::own_rows; ++i) {
#pragma unroll
      for (int j = 0; j < Shape::own_columns; j += 4) {
        store_quad({{sums[i][j], sums[i][j + 1], sums[i][j + 2], sums[i][j + 3]}}, matrix,
                   row + row_offset(i), column + column_offset(j));
      }
    }
  }

  __device__ void store_quad(const Quad& quad, float* matrix, int row, int column) const {
    if (row >= rows || column >= columns) {
      return;
    }
    float* const target = matrix + row * columns + column;
    if (columns % 4 == 0) {
      store_pack(target, quad);
      return;
    }
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      if (column + j < columns) {
        target[j] = quad[j];
      }
    }
  }
};

// The output must begin an array of the card's. Slices of terms that run along a row must start at
// multiples of four.
template <class Shape, Terms left_terms, class LeftLayout, Terms right_terms, class RightLayout>
void multiply(const CardStream& stream, const Operand<left_terms, LeftLayout>& left,
              const Operand<right_terms, RightLayout>& right, const ProductOutput& output) {
  const int row_tiles = ceiling_ratio(left.extent(), Shape::rows);
  const int column_tiles = ceiling_ratio(right.extent(), Shape::columns);
  launch_blocks(stream, output.terms.count * row_tiles * column_tiles,
                Product<Shape, left_terms, LeftLayout, right_terms, RightLayout>{
                    left.view, right.view, output, left.extent(), right.extent(),
                    Divisor(row_tiles), Divisor(column_tiles)});
}

}  // namespace jobctl::trainer::card
