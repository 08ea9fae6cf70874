#pragma once

#include <cudnn.h>

#include <memory>
#include <optional>

#include "trainer/cuda/workbench.hpp"
#include "trainer/fast/cudnn_descriptor.hpp"

namespace jobctl::trainer::card {

// cuDNN's state for the work on one stream.
class CudnnHandle {
 public:
  explicit CudnnHandle(const CardStream& stream);

  cudnnHandle_t get() const { return handle_.get(); }

 private:
  std::unique_ptr<cudnnContext, cudnnStatus_t (*)(cudnnHandle_t)> handle_;
};

enum class ConvolutionPass { forward, input_gradient, weight_gradient };

// The operation for cuDNN's graph API. It needs no card.
CudnnDescriptor describe_convolution(const Layer& layer, int examples, ConvolutionPass pass);

// Engines with their settings, the most promising first, from a heuristic that is not yet final.
std::vector<CudnnDescriptor> deterministic_engines(CudnnDescriptor heuristic,
                                                   const CudnnDescriptor& graph,
                                                   cudnnBackendHeurMode_t mode);

// In bf16 on the card. A backward pass reads the output's gradient, and writes that of another.
struct ConvolutionArrays {
  void* input;    // by example, row, column, channel
  void* weights;  // by output channel, kernel row, kernel column, input channel
  void* output;   // like the input
};

// One pass of a convolution without its bias. The engine is the first deterministic one that
// cuDNN's heuristics name. Nothing is timed, so one card and one cuDNN always choose alike.
class CudnnConvolution {
 public:
  CudnnConvolution(Workbench& bench, const CudnnHandle& handle, const Layer& layer,
                   ConvolutionPass pass, const ConvolutionArrays& arrays);

  void queue() const;

 private:
  bool try_engine(Workbench& bench, const CudnnDescriptor& engine, const ConvolutionArrays& arrays);

  cudnnHandle_t handle_;
  std::optional<CudnnDescriptor> plan_;
  std::optional<CudnnDescriptor> arguments_;
};

}  // namespace jobctl::trainer::card
