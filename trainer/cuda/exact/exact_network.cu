#include <algorithm>

#include "trainer/cuda/exact/exact_network.hpp"
#include "trainer/cuda/exact/product.cuh"
#include "trainer/cuda/network.cuh"

namespace jobctl::trainer::card {
namespace {

// A convolution has a row for each pixel of the batch, which fills a card even with large tiles.
using WideTile = Tile<128, 64>;
using NarrowTile = Tile<128, 32>;
using SmallTile = Tile<64, 64>;

Slices one_chain(int terms) {
  return Slices::of_length(terms, terms);
}

class ExactMatrixStage : public MatrixStage<float> {
 public:
  ExactMatrixStage(Workbench& workbench, const Layer& own_layer, Port<float> from, Port<float> to)
      : MatrixStage(workbench, own_layer, from, to),
        weights(bench.parameters.weights + layer.offset),
        biases(bench.parameters.weights + layer.bias_offset()),
        sums(workbench, side, matrix_of(layer)) {}

  void finish(Finish finish) final { sums.finish(finish); }

 protected:
  const float* weights;
  const float* biases;
  ShardSums sums;
};

class ExactConv final : public ExactMatrixStage {
 public:
  ExactConv(Workbench& workbench, const Layer& conv, Port<float> from, Port<float> to)
      : ExactMatrixStage(workbench, conv, from, to),
        wave_(examples_of_wave()),
        of_examples_(workbench.memory.allocate<float>(index_count(wave_, matrix_of(layer).size))) {}

  void forward(const Pass& /*pass*/) override {
    convolve(patch_view(input.values, bench.rows, layer.input, layer.window),
             by_columns(dense_view(weights, layer.fan_in(), layer.output.channels)), output.values,
             biases);
  }

 private:
  // Each example's gradient is as large as the weights, so a large layer takes a few at a time.
  int examples_of_wave() const {
    const size_t room = std::min(bench.card.memory_bytes / 128 / sizeof(float), size_t{1} << 30U);
    return static_cast<int>(std::clamp<size_t>(room / matrix_of(layer).size, 1, bench.rows));
  }

  template <class Kernels>
  void convolve(const MatrixView<PatchLayout>& patches, const Kernels& kernels, float* result,
                const float* start) const {
    const ProductOutput product{result, one_chain(patches.columns), start};
    if (kernels.extent() <= NarrowTile::columns) {
      multiply<NarrowTile>(bench.main, by_rows(patches), kernels, product);
    } else {
      multiply<WideTile>(bench.main, by_rows(patches), kernels, product);
    }
  }

  void find_weight_gradient() const override {
    const int pixels = layer.output.pixels();
    const auto patches = patch_view(input.values, bench.rows, layer.input, layer.window);
    const auto gradient = dense_view(output.gradient, bench.rows * pixels, layer.output.channels);
    for (int first = 0; first < bench.rows; first += wave_) {
      const Range examples{first, std::min(first + wave_, bench.rows)};
      Slices terms = Slices::of_length(pixels, bench.rows * pixels);
      terms.first = examples.begin;
      terms.count = examples.size();
      multiply<SmallTile>(side, by_columns(patches), by_columns(gradient), {of_examples_, terms});
      sums.add_examples(of_examples_, examples);
    }
  }

  void find_input_gradient() const override {
    convolve(patch_view(output.gradient, bench.rows, layer.output, layer.window),
             by_rows(flipped_view(weights, layer)), input.gradient, nullptr);
  }

  int wave_;
  float* of_examples_;
};

// One thread for each output of a linear layer.
struct AddSegments {
  const float* segments;
  int count;
  int size;
  Divisor columns;
  const float* biases;
  float* output;

  __device__ void operator()(int index) const {
    float sum = biases[columns.divide(index).remainder];
#pragma unroll 4
    for (int segment = 0; segment < count; ++segment) {
      sum += segments[segment * size + index];
    }
    output[index] = sum;
  }
};

class ExactLinear final : public ExactMatrixStage {
 public:
  ExactLinear(Workbench& workbench, const Layer& linear, Port<float> from, Port<float> to)
      : ExactMatrixStage(workbench, linear, from, to),
        inputs_(layer.fan_in()),
        outputs_(layer.output.channels),
        segments_(Slices::of_length(linear_segment, inputs_)),
        of_segments_(workbench.memory.allocate<float>(
            index_count(segments_.count, index_count(bench.rows, outputs_)))) {}

  void forward(const Pass& /*pass*/) override {
    multiply<SmallTile>(bench.main, by_rows(dense_view(input.values, bench.rows, inputs_)),
                        by_columns(dense_view(weights, inputs_, outputs_)),
                        {of_segments_, segments_});
    const int size = bench.rows * outputs_;
    launch_each(
        bench.main, size,
        AddSegments{of_segments_, segments_.count, size, Divisor(outputs_), biases, output.values});
  }

 private:
  void find_weight_gradient() const override {
    multiply<SmallTile>(side, by_columns(dense_view(input.values, bench.rows, inputs_)),
                        by_columns(dense_view(output.gradient, bench.rows, outputs_)),
                        {sums.rows().rows, Slices::of_shards(bench.plan, {0, bench.rows})});
  }

  void find_input_gradient() const override {
    multiply<SmallTile>(bench.main, by_rows(dense_view(output.gradient, bench.rows, outputs_)),
                        by_rows(dense_view(weights, inputs_, outputs_)),
                        {input.gradient, one_chain(outputs_)});
  }

  int inputs_;
  int outputs_;
  Slices segments_;
  float* of_segments_;
};

}  // namespace

Stages build_exact_network(Workbench& bench) {
  const auto make = [&](const Layer& layer, Port<float> input,
                        Port<float> output) -> std::unique_ptr<Stage> {
    if (layer.kind == LayerKind::conv) {
      return std::make_unique<ExactConv>(bench, layer, input, output);
    }
    return std::make_unique<ExactLinear>(bench, layer, input, output);
  };
  return Network<float>::build(bench, {make, true});
}

}  // namespace jobctl::trainer::card
