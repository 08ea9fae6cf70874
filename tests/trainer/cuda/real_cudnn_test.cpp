#include <algorithm>

#include "tests/support/catch.hpp"

#ifdef JOBCTL_HAS_CUDNN

#include "trainer/fast/cudnn_convolution.hpp"

namespace jobctl::trainer::card {

TEST_CASE("the real cuDNN accepts our descriptions of convolutions", "[needs-no-card]") {
  const auto pass = GENERATE(ConvolutionPass::forward, ConvolutionPass::input_gradient,
                             ConvolutionPass::weight_gradient);
  const Model model = parse_model("conv:32,conv:5:7,conv:1:1,linear", {14, 9, 1}, 10);
  for (size_t layer = 0; layer < 3; ++layer) {
    CHECK_NOTHROW(describe_convolution(model.layers[layer], 256, pass));
  }
  Layer misfit = model.layers[0];
  --misfit.output.width;
  CHECK_THROWS_WITH(describe_convolution(misfit, 256, pass), mentions("CUDNN_STATUS_BAD_PARAM"));
}

#if CUDNN_VERSION >= 90800
TEST_CASE("the real cuDNN names deterministic engines for an H100", "[needs-no-card]") {
  constexpr std::string_view h100 = R"({
    "deviceName": "NVIDIA H100 80GB HBM3", "deviceVer": 900, "driverVer": 13000, "cudaDeviceId": 0,
    "pciDeviceId": 0, "isTccDriver": 0, "supportCoopLaunch": 1, "multiProcessorCount": 132,
    "warpSize": 32, "maxCtasPerSM": 32, "maxThreadsPerBlock": 1024, "maxThreadsPerSM": 2048,
    "maxBlockSize": [1024, 1024, 64], "maxGridSize": [2147483647, 65535, 65535],
    "regsPerBlock": 65536, "maxRegistersPerSM": 65536, "maxSharedMemoryPerBlock": 49152,
    "maxSharedMemoryPerBlockOptin": 232448, "reservedSharedMemoryPerBlock": 1024,
    "totalGlobalMem": 85029158912, "l2CacheSize": 52428800, "smClockRateKHz": 1980000,
    "memClockRateKHz": 2619000})";
  CudnnDescriptor card(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR);
  check(cudnnBackendSetAttribute(card.get(), CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION,
                                 CUDNN_TYPE_CHAR, std::ssize(h100) + 1, h100.begin()),
        "describe a card");
  card.finalize();

  const auto pass = GENERATE(ConvolutionPass::forward, ConvolutionPass::input_gradient,
                             ConvolutionPass::weight_gradient);
  const auto engines_for = [&](const Layer& layer) {
    CudnnDescriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
    graph.set_part(CUDNN_ATTR_OPERATIONGRAPH_OPS, describe_convolution(layer, 256, pass));
    CudnnDescriptor heuristic(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    heuristic.set_part(CUDNN_ATTR_ENGINEHEUR_DEVICEPROP, card);
    return deterministic_engines(heuristic, graph.finalize(), CUDNN_HEUR_MODE_A);
  };
  CHECK(!engines_for(parse_model("conv:5:7,linear", {9, 4, 3}, 10).layers[0]).empty());
  const auto notes = engines_for(parse_model("cnn", {28, 28, 1}, 10).layers[3])
                         .at(0)
                         .parts(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1)
                         .at(0)
                         .values<cudnnBackendNumericalNote_t>(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE,
                                                              CUDNN_TYPE_NUMERICAL_NOTE,
                                                              CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
  CHECK(std::ranges::count(notes, CUDNN_NUMERICAL_NOTE_TENSOR_CORE) == 1);
}
#endif

}  // namespace jobctl::trainer::card

#endif
