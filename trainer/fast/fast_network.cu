#include <cuda_bf16.h>

#include <map>

#include "trainer/cuda/network.cuh"
#include "trainer/fast/cublas_handle.hpp"
#include "trainer/fast/cudnn_convolution.hpp"
#include "trainer/fast/fast_network.hpp"

namespace jobctl::trainer::card {
namespace {

using Bf16 = __nv_bfloat16;

// One of each for each stream that needs it, made when it first does.
class LibraryHandles {
 public:
  explicit LibraryHandles(CardMemory& memory) : memory_(memory) {}

  const CudnnHandle& cudnn(const CardStream& stream) {
    return cudnn_.try_emplace(&stream, stream).first->second;
  }
  const CublasHandle& cublas(const CardStream& stream) {
    return cublas_.try_emplace(&stream, stream, memory_).first->second;
  }

 private:
  CardMemory& memory_;
  std::map<const CardStream*, CudnnHandle> cudnn_;
  std::map<const CardStream*, CublasHandle> cublas_;
};

// A layer's matrix as a library wants it, and its gradient as the library gives it.
template <class Gradient, bool is_transposed>
struct LibraryMatrix {
  Bf16* weights;
  Gradient* gradients;
  int inputs;
  Divisor outputs;

  LibraryMatrix(CardMemory& memory, const Layer& layer)
      : weights(memory.allocate<Bf16>(matrix_of(layer).size)),
        gradients(memory.allocate<Gradient>(matrix_of(layer).size)),
        inputs(layer.fan_in()),
        outputs(layer.output.channels) {}

  __device__ int place_of(int index) const {
    const auto [input, output] = outputs.divide(index);
    return is_transposed ? output * inputs + input : index;
  }
  // A library sums over all of the worker's examples, so the first subtree stands for them all.
  __device__ float gradient(int index, Range subtree) const {
    return subtree.begin == 0 ? static_cast<float>(gradients[place_of(index)]) : 0.0F;
  }
  __device__ void publish(int index, float weight) const {
    weights[place_of(index)] = static_cast<Bf16>(weight);
  }
};

template <class Matrix>
class FastMatrixStage : public MatrixStage<Bf16> {
 public:
  FastMatrixStage(Workbench& workbench, std::shared_ptr<LibraryHandles> shared_handles,
                  const Layer& own_layer, Port<Bf16> from, Port<Bf16> to)
      : MatrixStage(workbench, own_layer, from, to),
        handles(std::move(shared_handles)),
        matrix(workbench.memory, layer) {}

  void finish(Finish finish) final {
    finish_parameters(bench, side, matrix_of(layer), matrix, finish);
  }

 protected:
  std::shared_ptr<LibraryHandles> handles;
  Matrix matrix;
};

class FastConv final : public FastMatrixStage<LibraryMatrix<Bf16, true>> {
 public:
  FastConv(Workbench& workbench, const std::shared_ptr<LibraryHandles>& shared_handles,
           const Layer& conv, Port<Bf16> from, Port<Bf16> to)
      : FastMatrixStage(workbench, shared_handles, conv, from, to),
        forward_(workbench, handles->cudnn(bench.main), layer, ConvolutionPass::forward,
                 {input.values, matrix.weights, output.values}),
        weight_gradient_(workbench, handles->cudnn(side), layer, ConvolutionPass::weight_gradient,
                         {input.values, matrix.gradients, output.gradient}) {
    if (input.gradient != nullptr) {
      input_gradient_.emplace(workbench, handles->cudnn(bench.main), layer,
                              ConvolutionPass::input_gradient,
                              ConvolutionArrays{input.gradient, matrix.weights, output.gradient});
    }
  }

  void forward(const Pass& /*pass*/) override { forward_.queue(); }

 private:
  void find_weight_gradient() const override { weight_gradient_.queue(); }
  void find_input_gradient() const override { input_gradient_->queue(); }

  CudnnConvolution forward_;
  CudnnConvolution weight_gradient_;
  std::optional<CudnnConvolution> input_gradient_;
};

class FastLinear final : public FastMatrixStage<LibraryMatrix<float, false>> {
 public:
  FastLinear(Workbench& workbench, const std::shared_ptr<LibraryHandles>& shared_handles,
             const Layer& linear, Port<Bf16> from, Port<Bf16> to)
      : FastMatrixStage(workbench, shared_handles, linear, from, to),
        on_main_(handles->cublas(bench.main)),
        on_side_(handles->cublas(side)),
        inputs_{input.values, bench.rows, layer.fan_in()},
        weights_{matrix.weights, layer.fan_in(), layer.output.channels},
        output_gradient_{output.gradient, bench.rows, layer.output.channels} {}

  void forward(const Pass& /*pass*/) override {
    on_main_.multiply(inputs_, weights_, output.values, CUDA_R_16BF);
  }

 private:
  void find_weight_gradient() const override {
    on_side_.multiply(inputs_.transposed(), output_gradient_, matrix.gradients, CUDA_R_32F);
  }
  void find_input_gradient() const override {
    on_main_.multiply(output_gradient_, weights_.transposed(), input.gradient, CUDA_R_16BF);
  }

  const CublasHandle& on_main_;
  const CublasHandle& on_side_;
  Factor inputs_;
  Factor weights_;
  Factor output_gradient_;
};

}  // namespace

Stages build_fast_network(Workbench& bench) {
  const auto handles = std::make_shared<LibraryHandles>(bench.memory);
  const auto make = [&](const Layer& layer, Port<Bf16> input,
                        Port<Bf16> output) -> std::unique_ptr<Stage> {
    if (layer.kind == LayerKind::conv) {
      return std::make_unique<FastConv>(bench, handles, layer, input, output);
    }
    return std::make_unique<FastLinear>(bench, handles, layer, input, output);
  };
  return Network<Bf16>::build(bench, {make, false});
}

}  // namespace jobctl::trainer::card
