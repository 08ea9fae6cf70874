#pragma once

#include "trainer/cuda/indexing.cuh"

// Convolutions are matrix products whose operands are never built: a layout says where each
// element lies, or gives -1 for a zero.
namespace jobctl::trainer::card {

struct DenseLayout {
  int columns;

  __device__ int operator()(int row, int column) const { return row * columns + column; }
};

// A row for each pixel of the batch, with its neighbours by row, column and channel.
struct PatchLayout {
  Divisor height;
  Divisor width;
  Divisor channels;
  Divisor window;

  __device__ int operator()(int pixel, int column) const {
    const auto [line, x] = width.divide(pixel);
    const int y = height.divide(line).remainder;
    const auto [tap, channel] = channels.divide(column);
    const auto [kernel_y, kernel_x] = window.divide(tap);
    const int down = kernel_y - window.value() / 2;
    const int right = kernel_x - window.value() / 2;
    const int at = (pixel + down * width.value() + right) * channels.value() + channel;
    return all_hold(is_index(y + down, height.value()), is_index(x + right, width.value())) ? at
                                                                                            : -1;
  }
};

// A convolution's weights with a row for each input channel, in the order of the output patch
// around an input pixel: its first pixel saw that input through the kernel's last tap.
struct FlippedLayout {
  int taps;
  int inputs;
  Divisor outputs;

  __device__ int operator()(int input, int column) const {
    const auto [tap, output] = outputs.divide(column);
    return ((taps - 1 - tap) * inputs + input) * outputs.value() + output;
  }
};

template <class Layout>
struct MatrixView {
  const float* values;
  int rows;
  int columns;
  Layout layout;
  bool lies_in_quads;

  // Four columns from a multiple of four on, with zeros beyond the matrix. It has no branch, so
  // that the loads of several calls overlap.
  template <bool at_once>
  __device__ Quad quad(int row, int column) const {
    const int safe_row = row < rows ? row : 0;
    Quad result{};
    if constexpr (at_once) {
      const int at = layout(safe_row, column);
      if (all_hold(row < rows, column < columns, at >= 0)) {
        result = load_pack<4>(values + at);
      }
    } else {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const int at = layout(safe_row, column + i);
        result[i] = all_hold(row < rows, column + i < columns, at >= 0) ? values[at] : 0.0F;
      }
    }
    return result;
  }
};

inline MatrixView<DenseLayout> dense_view(const float* values, int rows, int columns) {
  return {values, rows, columns, {columns}, columns % 4 == 0 && is_quad_aligned(values)};
}

inline MatrixView<PatchLayout> patch_view(const float* values, int examples, Shape shape,
                                          int window) {
  return {values,
          examples * shape.pixels(),
          window * window * shape.channels,
          {Divisor(shape.height), Divisor(shape.width), Divisor(shape.channels), Divisor(window)},
          shape.channels % 4 == 0 && is_quad_aligned(values)};
}

inline MatrixView<FlippedLayout> flipped_view(const float* weights, const Layer& layer) {
  const int taps = layer.window * layer.window;
  return {weights,
          layer.input.channels,
          taps * layer.output.channels,
          {taps, layer.input.channels, Divisor(layer.output.channels)},
          layer.output.channels % 4 == 0 && is_quad_aligned(weights)};
}

}  // namespace jobctl::trainer::card
