#include "trainer/cpu/conv_stage.hpp"

#include <algorithm>
#include <array>

namespace jobctl::trainer {

PaddedImage::PaddedImage(Shape image, int window)
    : shape(image),
      row_size(static_cast<size_t>(image.width + window - 1) * image.channels),
      size(row_size * (image.height + window - 1)),
      first_pixel(window / 2 * (row_size + image.channels)) {
  for (int pixel = 0; pixel < image.pixels(); ++pixel) {
    windows.push_back(pixel / image.width * row_size + pixel % image.width * image.channels);
  }
  for (int y = 0; y < window; ++y) {
    for (int at = 0; at < window * image.channels; ++at) {
      taps.push_back(y * row_size + at);
    }
  }
}

void PaddedImage::pad(const float* image, float* padded) const {
  const int length = shape.width * shape.channels;
  for (int y = 0; y < shape.height; ++y) {
    std::copy_n(image + y * length, length, padded + first_pixel + y * row_size);
  }
}

void PaddedImage::crop(const float* padded, float* image) const {
  const int length = shape.width * shape.channels;
  for (int y = 0; y < shape.height; ++y) {
    std::copy_n(padded + first_pixel + y * row_size, length, image + y * length);
  }
}

ConvStage::ConvStage(const StageSetup& setup, const Layer& layer)
    : plan_(setup.plan),
      kernels_(setup.kernels),
      layer_(layer),
      matrix_(setup.weights + layer.offset),
      matrix_size_(layer.end_offset() - layer.offset),
      input_(layer.input, layer.window),
      saved_(plan_.threads, Buffer((setup.slots + 1) * input_.size)),
      taps_and_ones_(plan_.threads, input_.taps),
      shard_gradients_(matrix_size_ * plan_.own_shards.size()) {
  for (int thread = 0; thread < plan_.threads; ++thread) {
    std::fill_n(saved_[thread].rbegin(), input_.size, 1.0F);
    taps_and_ones_[thread].push_back(0);
  }
  for (int shard = 0; shard < plan_.shards; ++shard) {
    shard_at_.resize(plan_.examples_of(shard).end, shard);
  }
}

void ConvStage::forward(const Visit& visit, const float* input, float* output) {
  const size_t outs = layer_.output.channels;
  input_.pad(input, saved_input(visit));
  kernels_.multiply({.a = saved_input(visit),
                     .a_rows = input_.windows,
                     .a_terms = input_.taps,
                     .b = matrix_,
                     .b_stride = outs,
                     .c = output,
                     .c_stride = outs,
                     .columns = layer_.output.channels,
                     .start = matrix_ + layer_.fan_in() * outs});
}

std::vector<Range> ConvStage::blocks() const {
  return {{static_cast<int>(layer_.offset), static_cast<int>(layer_.end_offset())}};
}

void ConvStage::sum_gradient(int /*block*/, Range subtree, int /*thread*/, float* gradient) {
  float* first = &shard_gradients_[(subtree.begin - plan_.own_shards.begin) * matrix_size_];
  add_shards(first, matrix_size_, subtree.size(), matrix_size_);
  arrange_gradient(first, gradient + layer_.offset);
  std::fill_n(first, subtree.size() * matrix_size_, 0.0F);
}

float* ConvStage::shard_gradient(const Visit& visit) {
  return &shard_gradients_[(shard_at_[visit.position] - plan_.own_shards.begin) * matrix_size_];
}

void ConvStage::add_dense_gradient(const Visit& visit, const float* above, size_t first_row) {
  const size_t outs = layer_.output.channels;
  std::vector<size_t>& rows = taps_and_ones_[visit.thread];
  rows.back() = saved_[visit.thread].size() - (visit.slot + 1) * input_.size;
  float* sum = shard_gradient(visit) + first_row * outs;
  const std::array<const float*, 1> earlier_examples{sum};
  kernels_.multiply({.a = saved_input(visit),
                     .a_rows = std::span(rows).subspan(first_row),
                     .a_terms = input_.windows,
                     .b = above,
                     .b_stride = outs,
                     .c = sum,
                     .c_stride = outs,
                     .columns = layer_.output.channels,
                     .addends = earlier_examples});
}

namespace {

// The input's gradient is a convolution of the output's with the mirrored kernel.
class DenseConvStage final : public ConvStage {
 public:
  DenseConvStage(const StageSetup& setup, const Layer& conv)
      : ConvStage(setup, conv), above_(conv.output, conv.window) {
    if (setup.needs_input_gradient) {
      mirrored_.resize(conv.bias_offset() - conv.offset);
      padded_.resize(setup.plan.threads, Buffer(above_.size));
    }
  }

  void backward(const Visit& visit, const float* above, float* below) override {
    add_dense_gradient(visit, above, 0);
    if (mirrored_.empty()) {
      return;
    }
    const size_t ins = layer().input.channels;
    above_.pad(above, padded_[visit.thread].data());
    kernels().multiply({.a = padded_[visit.thread].data(),
                        .a_rows = above_.windows,
                        .a_terms = above_.taps,
                        .b = mirrored_.data(),
                        .b_stride = ins,
                        .c = below,
                        .c_stride = ins,
                        .columns = layer().input.channels});
  }

  void weights_changed(int /*block*/) override {
    const int ins = layer().input.channels;
    const int outs = layer().output.channels;
    float* to = mirrored_.data();
    for (int tap = layer().window * layer().window - 1; !mirrored_.empty() && tap >= 0; --tap) {
      for (int out = 0; out < outs; ++out) {
        for (int in = 0; in < ins; ++in) {
          *to++ = matrix()[(tap * ins + in) * outs + out];
        }
      }
    }
  }

 private:
  void arrange_gradient(const float* sum, float* gradient) const override {
    std::copy_n(sum, layer().end_offset() - layer().offset, gradient);
  }

  PaddedImage above_;
  Buffer mirrored_;             // [tap, from the last][output channel][input channel]
  std::vector<Buffer> padded_;  // for each thread
};

}  // namespace

std::unique_ptr<Stage> make_conv_stage(const StageSetup& setup, const Layer& layer,
                                       bool is_pooled) {
  // The sparse form's vectors run along a kernel row, which must fill a few of them.
  if (is_pooled && layer.window * layer.input.channels >= 2 * most_lanes) {
    return make_sparse_conv_stage(setup, layer);
  }
  return std::make_unique<DenseConvStage>(setup, layer);
}

}  // namespace jobctl::trainer
