#include <algorithm>
#include <array>

#include "tests/support/card/bf16.hpp"
#include "tests/support/card/cudnn_descriptors.hpp"
#include "tests/support/card/stand_in.hpp"

// The three passes of a convolution by their definition, from nothing but the descriptors.
namespace jobctl::stand_in {
namespace {

// Dimensions are N, C, H, W for pictures, and K, C, R, S for weights.
struct Tensor {
  std::vector<int64_t> dimensions;
  std::vector<int64_t> strides;
  uint16_t* values = nullptr;

  int64_t index(int64_t n, int64_t c, int64_t y, int64_t x) const {
    return n * strides[0] + c * strides[1] + y * strides[2] + x * strides[3];
  }
  int64_t extent() const {
    return index(dimensions[0] - 1, dimensions[1] - 1, dimensions[2] - 1, dimensions[3] - 1) + 1;
  }
};

struct Convolution {
  std::array<Tensor, 3> tensors;  // x, w, y
  size_t result = 0;              // which of them is written
  std::vector<int64_t> padding;
  float alpha = 0;

  void run() const {
    const auto& [x, w, y] = tensors;
    std::vector<float> sums(tensors[result].extent());
    const int64_t pixels = y.dimensions[2] * y.dimensions[3];
    for (int64_t place = 0; place < y.dimensions[0] * pixels; ++place) {
      for (int64_t tap = 0; tap < w.dimensions[2] * w.dimensions[3]; ++tap) {
        add_tap(place / pixels, place % pixels / y.dimensions[3], place % y.dimensions[3],
                tap / w.dimensions[3], tap % w.dimensions[3], sums);
      }
    }
    std::ranges::transform(sums, tensors[result].values,
                           [&](float sum) { return to_bf16(alpha * sum); });
  }

  // Of each term x * w of y, a pass adds the product of two to the third.
  void add_tap(int64_t n, int64_t p, int64_t q, int64_t r, int64_t s,
               std::vector<float>& sums) const {
    const auto& [x, w, y] = tensors;
    const int64_t row = p + r - padding[0];
    const int64_t column = q + s - padding[1];
    if (row < 0 || row >= x.dimensions[2] || column < 0 || column >= x.dimensions[3]) {
      return;
    }
    const size_t first = (result + 1) % 3;
    const size_t second = (result + 2) % 3;
    for (int64_t k = 0; k < w.dimensions[0]; ++k) {
      for (int64_t c = 0; c < w.dimensions[1]; ++c) {
        const std::array at{x.index(n, c, row, column), w.index(k, c, r, s), y.index(n, k, p, q)};
        sums[at[result]] += from_bf16(tensors[first].values[at[first]]) *
                            from_bf16(tensors[second].values[at[second]]);
      }
    }
  }
};

Tensor bound_tensor(const Described& tensor, const Described& arguments) {
  const auto ids = arguments.numbers(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
  const auto place = std::ranges::find(ids, tensor.numbers(CUDNN_ATTR_TENSOR_UNIQUE_ID).at(0));
  Tensor bound{
      tensor.numbers(CUDNN_ATTR_TENSOR_DIMENSIONS), tensor.numbers(CUDNN_ATTR_TENSOR_STRIDES),
      arguments.values<uint16_t*>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR)
          .at(place - ids.begin())};
  if (tensor.values<cudnnDataType_t>(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE).at(0) !=
          CUDNN_DATA_BFLOAT16 ||
      bound.dimensions.size() != 4 || bound.strides.size() != 4 || !starts_array(bound.values) ||
      !is_on_card(bound.values, 2 * bound.extent())) {
    fault("a cuDNN tensor is no aligned array of bf16 with four dimensions");
  }
  return bound;
}

bool is_consistent(const Convolution& convolution, const Described& window) {
  const Tensor& x = convolution.tensors[0];
  const Tensor& w = convolution.tensors[1];
  const Tensor& y = convolution.tensors[2];
  const std::vector<int64_t> ones{1, 1};
  const auto after = window.numbers(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS);
  const auto output_size = [&](int axis) {
    return x.dimensions[2 + axis] + convolution.padding.at(axis) + after.at(axis) -
           w.dimensions[2 + axis] + 1;
  };
  return window.numbers(CUDNN_ATTR_CONVOLUTION_DILATIONS) == ones &&
         window.numbers(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES) == ones &&
         window.values<cudnnConvolutionMode_t>(CUDNN_ATTR_CONVOLUTION_CONV_MODE,
                                               CUDNN_TYPE_CONVOLUTION_MODE)
                 .at(0) == CUDNN_CROSS_CORRELATION &&
         x.dimensions[1] == w.dimensions[1] &&
         y.dimensions ==
             std::vector{x.dimensions[0], w.dimensions[0], output_size(0), output_size(1)};
}

}  // namespace

cudnnStatus_t queue_convolution(cudaStream_t stream, const Described& operation,
                                const Described& arguments) {
  // The header lists each pass's attributes in one order: alpha, beta, the convolution, and
  // three tensors.
  Convolution convolution;
  int first = CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA;
  std::array tensors{CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
                     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
                     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y};
  convolution.result = 2;
  if (operation.kind == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR) {
    first = CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA;
    tensors = {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
               CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
               CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY};
    convolution.result = 0;
  } else if (operation.kind == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR) {
    first = CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA;
    tensors = {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
               CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
               CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY};
    convolution.result = 1;
  }
  const auto name = [&](int place) {
    return static_cast<cudnnBackendAttributeName_t>(first + place);
  };
  for (size_t i = 0; i < tensors.size(); ++i) {
    convolution.tensors[i] = bound_tensor(operation.part(tensors[i]), arguments);
  }
  const Described& window = operation.part(name(2));
  convolution.padding = window.numbers(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS);
  convolution.alpha = operation.values<float>(name(0), CUDNN_TYPE_FLOAT).at(0);
  if (operation.values<float>(name(1), CUDNN_TYPE_FLOAT).at(0) != 0 ||
      !is_consistent(convolution, window)) {
    return CUDNN_STATUS_BAD_PARAM;
  }
  queue_work(stream, [convolution] { convolution.run(); });
  return CUDNN_STATUS_SUCCESS;
}

}  // namespace jobctl::stand_in
