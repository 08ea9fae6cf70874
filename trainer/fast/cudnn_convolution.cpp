#include "trainer/fast/cudnn_convolution.hpp"

#include <algorithm>

#include "common/base/error.hpp"

namespace jobctl::trainer::card {
namespace {

constexpr int64_t input_id = 'x';
constexpr int64_t weights_id = 'w';
constexpr int64_t output_id = 'y';

// Each pass has its own names for the same things.
struct PassNames {
  const char* text;
  cudnnBackendDescriptorType_t operation;
  CudnnDescriptor::Attribute input, weights, output, convolution, alpha, beta;
};

PassNames names_of(ConvolutionPass pass) {
  if (pass == ConvolutionPass::forward) {
    return {"forward pass",
            CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
            CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
            CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
            CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y,
            CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
            CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
            CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA};
  }
  if (pass == ConvolutionPass::input_gradient) {
    return {"input gradient",
            CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA};
  }
  return {"weight gradient",
          CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA};
}

// cuDNN lists dimensions with the channels second, wherever they lie in memory.
CudnnDescriptor describe_tensor(int64_t id, int count, Shape shape) {
  return CudnnDescriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, {CUDNN_DATA_BFLOAT16})
      .set_numbers(CUDNN_ATTR_TENSOR_DIMENSIONS, {count, shape.channels, shape.height, shape.width})
      .set_numbers(CUDNN_ATTR_TENSOR_STRIDES,
                   {shape.size(), 1, int64_t{shape.width} * shape.channels, shape.channels})
      .set_numbers(CUDNN_ATTR_TENSOR_UNIQUE_ID, {id})
      .set_numbers(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, {32})
      .finalize();
}

CudnnDescriptor describe_window(int window) {
  return CudnnDescriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
      .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, {CUDNN_DATA_FLOAT})
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, {CUDNN_CROSS_CORRELATION})
      .set_numbers(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, {2})
      .set_numbers(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, {window / 2, window / 2})
      .set_numbers(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, {window / 2, window / 2})
      .set_numbers(CUDNN_ATTR_CONVOLUTION_DILATIONS, {1, 1})
      .set_numbers(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, {1, 1})
      .finalize();
}

bool repeats_and_sums_in_float(const CudnnDescriptor& engine) {
  const auto notes = engine.parts(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1)
                         .at(0)
                         .values<cudnnBackendNumericalNote_t>(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE,
                                                              CUDNN_TYPE_NUMERICAL_NOTE,
                                                              CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
  return std::ranges::count(notes, CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC) == 0 &&
         std::ranges::count(notes, CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION) == 0;
}

}  // namespace

CudnnDescriptor describe_convolution(const Layer& layer, int examples, ConvolutionPass pass) {
  const PassNames names = names_of(pass);
  const Shape kernel{layer.window, layer.window, layer.input.channels};
  return CudnnDescriptor(names.operation)
      .set_part(names.input, describe_tensor(input_id, examples, layer.input))
      .set_part(names.weights, describe_tensor(weights_id, layer.output.channels, kernel))
      .set_part(names.output, describe_tensor(output_id, examples, layer.output))
      .set_part(names.convolution, describe_window(layer.window))
      .set(names.alpha, CUDNN_TYPE_FLOAT, {1.0F})
      .set(names.beta, CUDNN_TYPE_FLOAT, {0.0F})
      .finalize();
}

std::vector<CudnnDescriptor> deterministic_engines(CudnnDescriptor heuristic,
                                                   const CudnnDescriptor& graph,
                                                   cudnnBackendHeurMode_t mode) {
  heuristic.set_part(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
      .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, {mode});
  if (!heuristic.try_to_finalize()) {
    return {};
  }
  auto engines = heuristic.parts(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
                                 heuristic.count_parts(CUDNN_ATTR_ENGINEHEUR_RESULTS));
  std::erase_if(engines,
                [](const CudnnDescriptor& engine) { return !repeats_and_sums_in_float(engine); });
  return engines;
}

CudnnHandle::CudnnHandle(const CardStream& stream) : handle_(nullptr, cudnnDestroy) {
  cudnnHandle_t made = nullptr;
  check(cudnnCreate(&made), "start cuDNN");
  handle_.reset(made);
  check(cudnnSetStream(made, stream.get()), "start cuDNN");
}

CudnnConvolution::CudnnConvolution(Workbench& bench, const CudnnHandle& handle, const Layer& layer,
                                   ConvolutionPass pass, const ConvolutionArrays& arrays)
    : handle_(handle.get()) {
  const CudnnDescriptor graph =
      CudnnDescriptor(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
          .set_part(CUDNN_ATTR_OPERATIONGRAPH_OPS, describe_convolution(layer, bench.rows, pass))
          .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, {handle_})
          .finalize();
  for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
    const CudnnDescriptor heuristic(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    for (const CudnnDescriptor& engine : deterministic_engines(heuristic, graph, mode)) {
      if (try_engine(bench, engine, arrays)) {
        return;
      }
    }
  }
  throw failure(
      "cuDNN {} has no deterministic bf16 engine for the {} of conv:{}:{} on {}; use --mode exact, "
      "or channels that are multiples of 8",
      cudnnGetVersion(), names_of(pass).text, layer.output.channels, layer.window,
      describe(layer.input));
}

bool CudnnConvolution::try_engine(Workbench& bench, const CudnnDescriptor& engine,
                                  const ConvolutionArrays& arrays) {
  plan_.emplace(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)
      .set_part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, engine)
      .set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, {handle_});
  if (!plan_->try_to_finalize()) {
    return false;
  }
  const auto bytes = static_cast<size_t>(
      plan_->values<int64_t>(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1).at(0));
  // A share of the card's size and not of its free memory, which differs from run to run.
  if (bytes > bench.card.memory_bytes / 32) {
    return false;
  }
  void* const workspace = bench.memory.allocate<char>(bytes);
  arguments_.emplace(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
      .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR,
           {arrays.input, arrays.weights, arrays.output})
      .set_numbers(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, {input_id, weights_id, output_id})
      .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, {workspace})
      .finalize();
  // Some engines refuse only when they are run. The arrays hold nothing yet that could be spoilt.
  const cudnnStatus_t status = cudnnBackendExecute(handle_, plan_->get(), arguments_->get());
  check(cudaDeviceSynchronize(), "try a cuDNN engine");
  return status == CUDNN_STATUS_SUCCESS;
}

void CudnnConvolution::queue() const {
  check(cudnnBackendExecute(handle_, plan_->get(), arguments_->get()), "run a cuDNN convolution");
}

}  // namespace jobctl::trainer::card
