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

}  // namespace jobctl::trainer::card

#endif
