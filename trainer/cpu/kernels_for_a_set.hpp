// The kernels of kernels.hpp, written once. kernels.cpp includes this file in the namespace of each
// instruction set, after that set's primitives; so it has no guard and includes nothing.

// One tile of a product, held in registers. A partial one has one vector, of the last columns.
template <int Rows, int Vectors, bool IsPartial>
JOBCTL_VECTOR_CODE void multiply_tile(const Product& product, int row, int column) {
  const int width = IsPartial ? product.columns - column : lanes;
  const int rows = std::min(Rows, static_cast<int>(product.a_rows.size()) - row);
  std::array<const float*, Rows> a;
  std::array<std::array<Floats, Vectors>, Rows> chains;
#pragma GCC unroll 16
  for (int r = 0; r < Rows; ++r) {
    // Past the end it repeats the last row, and does not store it.
    a[r] = product.a + product.a_rows[row + std::min(r, rows - 1)];
#pragma GCC unroll 16
    for (int v = 0; v < Vectors; ++v) {
      chains[r][v] = product.start ? load(product.start + column + v * lanes, width) : Floats{};
    }
  }

  const float* b = product.b + column;
  const size_t b_stride = product.b_stride;
  for (const size_t term : product.a_terms) {
#pragma GCC unroll 16
    for (int r = 0; r < Rows; ++r) {
      const Floats factor = broadcast(a[r][term]);
#pragma GCC unroll 16
      for (int v = 0; v < Vectors; ++v) {
        chains[r][v] = fused(factor, load(b + v * lanes, width), chains[r][v]);
      }
    }
    b += b_stride;
  }

  const size_t c_stride = product.c_stride;
  const size_t corner = row * c_stride + column;
  for (const float* addend : product.addends) {
#pragma GCC unroll 32
    for (int i = 0; i < Rows * Vectors; ++i) {
      const size_t at = corner + std::min(i / Vectors, rows - 1) * c_stride + i % Vectors * lanes;
      chains[i / Vectors][i % Vectors] += load(addend + at, width);
    }
  }
  float* c = product.c + corner;
#pragma GCC unroll 32
  for (int i = 0; i < Rows * Vectors; ++i) {
    if (i / Vectors < rows) {
      store(c + i / Vectors * c_stride + i % Vectors * lanes, chains[i / Vectors][i % Vectors],
            width);
    }
  }
}

template <TileShape Tile>
JOBCTL_VECTOR_CODE void multiply_in_tiles(const Product& product) {
  const auto rows = static_cast<int>(product.a_rows.size());
  for (int column = 0; column < product.columns;) {
    const bool is_whole = column + Tile.vectors * lanes <= product.columns;
    for (int row = 0; row < rows; row += Tile.rows) {
      if (is_whole) {
        multiply_tile<Tile.rows, Tile.vectors, false>(product, row, column);
      } else {
        multiply_tile<Tile.rows, 1, true>(product, row, column);
      }
    }
    column += is_whole ? Tile.vectors * lanes : lanes;
  }
}

// In issue slots for each term: a multiply-add takes one, a load about a quarter.
inline int cost_with(TileShape tile, const Product& product) {
  const int bands = (static_cast<int>(product.a_rows.size()) + tile.rows - 1) / tile.rows;
  const int whole = product.columns / (tile.vectors * lanes);
  const int partial = (product.columns % (tile.vectors * lanes) + lanes - 1) / lanes;
  return bands * (whole * (4 * tile.rows * tile.vectors + tile.rows + tile.vectors) +
                  partial * 6 * std::max(tile.rows, 8));
}

inline void multiply(const Product& product) {
  constexpr std::array in_tiles{multiply_in_tiles<tile_shapes[0]>,
                                multiply_in_tiles<tile_shapes[1]>,
                                multiply_in_tiles<tile_shapes[2]>};
  const auto* cheapest = std::ranges::min_element(
      tile_shapes, {}, [&](TileShape tile) { return cost_with(tile, product); });
  in_tiles[cheapest - tile_shapes.data()](product);
}

template <int Vectors>
[[gnu::always_inline]] JOBCTL_VECTOR_CODE inline void multiply_sparse_row(
    const SparseProduct& product, int row, int column, int width = lanes) {
  float* c = product.c + product.c_rows[row] + column;
  const bool continues = product.continues_chains;
  std::array<Floats, Vectors> chains;
#pragma GCC unroll 16
  for (int v = 0; v < Vectors; ++v) {
    chains[v] = continues ? load(c + v * lanes, width) : Floats{};
  }
  for (size_t entry = product.a.begins[row]; entry < product.a.ends[row]; ++entry) {
    const Floats factor = broadcast(product.a.values[entry]);
    const float* b = product.b + column + product.a.offsets[entry];
#pragma GCC unroll 16
    for (int v = 0; v < Vectors; ++v) {
      chains[v] = fused(factor, load(b + v * lanes, width), chains[v]);
    }
  }
#pragma GCC unroll 16
  for (int v = 0; v < Vectors; ++v) {
    store(c + v * lanes, continues ? chains[v] : chains[v] + load(c + v * lanes, width), width);
  }
}

JOBCTL_VECTOR_CODE inline void multiply_sparse(const SparseProduct& given) {
  const SparseProduct product = given;  // a copy, which no store can change
  for (int row = 0; row < product.a.count; ++row) {
    if (product.a.begins[row] == product.a.ends[row]) {
      continue;
    }
    int column = 0;
    for (; column + 12 * lanes <= product.columns; column += 12 * lanes) {
      multiply_sparse_row<12>(product, row, column);
    }
    for (; column + 6 * lanes <= product.columns; column += 6 * lanes) {
      multiply_sparse_row<6>(product, row, column);
    }
    for (; column + 3 * lanes <= product.columns; column += 3 * lanes) {
      multiply_sparse_row<3>(product, row, column);
    }
    for (; column < product.columns; column += lanes) {
      multiply_sparse_row<1>(product, row, column, product.columns - column);
    }
  }
}

JOBCTL_VECTOR_CODE inline void compress(const float* dense, int columns, const SparseRows& rows) {
  Ints first_offsets{};
  for (int lane = 0; lane < lanes; ++lane) {
    first_offsets[lane] = lane;
  }
  float* values = rows.values;
  uint32_t* offsets = rows.offsets;
  uint32_t count = 0;
  for (int row = 0; row < rows.count; ++row, dense += columns) {
    rows.begins[row] = count;
    for (int column = 0; column < columns; column += lanes) {
      count += store_non_zeros(values + count, offsets + count,
                               load(dense + column, columns - column), first_offsets + column);
    }
    rows.ends[row] = count;
  }
}

// The winner of an output that the ReLU has closed. A window has fewer places.
constexpr int32_t no_winner = 255;

// `Window` is 0 where it is not known to the compiler.
template <int Window>
JOBCTL_VECTOR_CODE void pool_row(const Pooling pooling, const float* input, float* output,
                                 uint8_t* winners) {
  const int window = Window > 0 ? Window : pooling.window;
  const int channels = pooling.input.channels;
  const int row_size = pooling.input.width * channels;
  for (int x = 0; x < pooling.output.width; ++x) {
    for (int channel = 0; channel < channels; channel += lanes) {
      const float* corner = input + x * window * channels + channel;
      Floats best = load(corner, channels - channel);
      Ints winner{};
      for (int place = 1; place < window * window; ++place) {
        const Floats value = load(corner + place / window * row_size + place % window * channels,
                                  channels - channel);
        winner = value > best ? Ints{} + place : winner;
        best = value > best ? value : best;
      }
      if (pooling.has_relu) {
        winner = best > 0.0F ? winner : Ints{} + no_winner;
        best = best < 0.0F ? Floats{} : best;
      }
      store(output + x * channels + channel, best, channels - channel);
      store_bytes(winners + x * channels + channel, winner);
    }
  }
}

inline void pool(const Pooling& pooling, const float* input, float* output, uint8_t* winners) {
  const int input_step = pooling.window * pooling.input.width * pooling.input.channels;
  const int output_step = pooling.output.width * pooling.output.channels;
  const auto one_row = pooling.window == 2 ? pool_row<2> : pool_row<0>;
  for (int y = 0; y < pooling.output.height; ++y) {
    one_row(pooling, input + y * input_step, output + y * output_step, winners + y * output_step);
  }
}

template <int Window>
JOBCTL_VECTOR_CODE void unpool_row(const Pooling pooling, const float* above,
                                   const uint8_t* winners, float* below) {
  const int window = Window > 0 ? Window : pooling.window;
  const int channels = pooling.input.channels;
  const int row_size = pooling.input.width * channels;
  for (int x = 0; x < pooling.output.width; ++x) {
    for (int channel = 0; channel < channels; channel += lanes) {
      const Floats gradient = load(above + x * channels + channel, channels - channel);
      const Ints winner = load_bytes(winners + x * channels + channel);
      float* corner = below + x * window * channels + channel;
      for (int place = 0; place < window * window; ++place) {
        store(corner + place / window * row_size + place % window * channels,
              winner == place ? gradient : Floats{}, channels - channel);
      }
    }
  }
}

inline void unpool(const Pooling& pooling, const float* above, const uint8_t* winners,
                   float* below) {
  if (pooling.input.height % pooling.window != 0 || pooling.input.width % pooling.window != 0) {
    std::fill_n(below, pooling.input.size(), 0.0F);
  }
  const int input_step = pooling.window * pooling.input.width * pooling.input.channels;
  const int output_step = pooling.output.width * pooling.output.channels;
  const auto one_row = pooling.window == 2 ? unpool_row<2> : unpool_row<0>;
  for (int y = 0; y < pooling.output.height; ++y) {
    one_row(pooling, above + y * output_step, winners + y * output_step, below + y * input_step);
  }
}

// The compiler vectorises the last two.

JOBCTL_VECTOR_CODE inline void drop_out(uint64_t key, float rate, const float* input, float* output,
                                        int count) {
  for (int at = 0; at < count; ++at) {
    output[at] = input[at] * dropout_factor(key, at, rate);
  }
}

JOBCTL_VECTOR_CODE inline void update(const Update& given, const float* gradient, float* weights,
                                      float* first_moment, float* second_moment, size_t count) {
  const Update constants = given;
  if (constants.optimizer == Optimizer::sgd) {
    for (size_t at = 0; at < count; ++at) {
      sgd_update(constants, gradient[at], weights[at], first_moment[at]);
    }
    return;
  }
  for (size_t at = 0; at < count; ++at) {
    adamw_update(constants, gradient[at], weights[at], first_moment[at], second_moment[at]);
  }
}

constexpr Kernels kernels{set_name, multiply, multiply_sparse, compress,
                          pool,     unpool,   drop_out,        update};
