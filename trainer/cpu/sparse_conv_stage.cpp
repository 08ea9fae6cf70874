#include <algorithm>

#include "trainer/cpu/conv_stage.hpp"

namespace jobctl::trainer {
namespace {

// Room for all of a matrix's values as SparseRows.
class SparseStore {
 public:
  SparseStore(size_t rows, size_t columns)
      : values_(rows * columns + most_lanes),
        offsets_(values_.size()),
        begins_(rows),
        ends_(rows) {}

  SparseRows rows() {
    return {values_.data(), offsets_.data(), begins_.data(), ends_.data(),
            static_cast<int>(begins_.size())};
  }

 private:
  std::vector<float> values_;
  std::vector<uint32_t> offsets_;
  std::vector<uint32_t> begins_;
  std::vector<uint32_t> ends_;
};

// A backward pass over only those gradients that pooling and ReLU let through. The chains are the
// dense form's without their zero terms, so the bits are the same. It goes one kernel row at a
// time: that row's inputs lie in one piece, and its weights fit the first-level cache.
class SparseConvStage final : public ConvStage {
 public:
  SparseConvStage(const StageSetup& setup, const Layer& conv)
      : ConvStage(setup, conv),
        outs_(conv.output.channels),
        row_length_(conv.window * conv.input.channels),
        channel_rows_(multiples_of(row_length_, outs_)),
        by_row_(setup.needs_input_gradient ? conv.bias_offset() - conv.offset : 0),
        scratch_(setup.plan.threads,
                 {SparseStore(conv.output.pixels(), outs_),
                  SparseStore(outs_, conv.output.pixels()), Buffer(input().size)}) {}

  void backward(const Visit& visit, const float* above, float* below) override {
    Scratch& scratch = scratch_[visit.thread];
    const SparseRows by_pixel = scratch.by_pixel.rows();
    const SparseRows by_channel = scratch.by_channel.rows();
    kernels().compress(above, outs_, by_pixel);
    add_dense_gradient(visit, above, layer().fan_in());
    regroup(by_pixel, by_channel);

    for (int y = 0; y < layer().window; ++y) {
      kernels().multiply_sparse({.a = by_channel,
                                 .b = saved_input(visit) + y * input().row_size,
                                 .c = shard_gradient(visit) + y * outs_ * row_length_,
                                 .c_rows = channel_rows_.data(),
                                 .columns = row_length_,
                                 .continues_chains = false});
    }
    if (by_row_.empty()) {
      return;
    }
    std::ranges::fill(scratch.padded_below, 0.0F);
    // The last kernel row first: through it an input meets its first row of outputs.
    for (int y = layer().window - 1; y >= 0; --y) {
      kernels().multiply_sparse({.a = by_pixel,
                                 .b = &by_row_[y * outs_ * row_length_],
                                 .c = &scratch.padded_below[y * input().row_size],
                                 .c_rows = input().windows.data(),
                                 .columns = row_length_,
                                 .continues_chains = true});
    }
    input().crop(scratch.padded_below.data(), below);
  }

  void weights_changed(int /*block*/) override {
    if (!by_row_.empty()) {
      for_each_weight([&](int in_matrix, int by_row) { by_row_[by_row] = matrix()[in_matrix]; });
    }
  }

 private:
  struct Scratch {
    SparseStore by_pixel;
    SparseStore by_channel;
    Buffer padded_below;
  };

  // Lists the entries by channel too, and points each list's offsets at what it is multiplied with.
  void regroup(const SparseRows by_pixel, const SparseRows by_channel) const {
    for (int channel = 0; channel < outs_; ++channel) {
      by_channel.begins[channel] = by_channel.ends[channel] = channel * by_pixel.count;
    }
    const uint32_t row_length = row_length_;
    for (int pixel = 0; pixel < by_pixel.count; ++pixel) {
      const auto window = static_cast<uint32_t>(input().windows[pixel]);
      const uint32_t end = by_pixel.ends[pixel];
      for (uint32_t entry = by_pixel.begins[pixel]; entry < end; ++entry) {
        const uint32_t channel = by_pixel.offsets[entry];
        const uint32_t place = by_channel.ends[channel]++;
        by_channel.values[place] = by_pixel.values[entry];
        by_channel.offsets[place] = window;
        by_pixel.offsets[entry] = channel * row_length;
      }
    }
  }

  // With its index in the matrix, and in [kernel row][output channel][kernel column][input
  // channel].
  template <typename Use>
  void for_each_weight(const Use& use) const {
    int by_row = 0;
    for (int y = 0; y < layer().window; ++y) {
      for (int out = 0; out < outs_; ++out) {
        for (int at = 0; at < row_length_; ++at) {
          use((y * row_length_ + at) * outs_ + out, by_row++);
        }
      }
    }
  }

  void arrange_gradient(const float* sum, float* gradient) const override {
    for_each_weight([&](int in_matrix, int by_row) { gradient[in_matrix] = sum[by_row]; });
    const int biases = layer().fan_in() * outs_;
    std::copy_n(sum + biases, outs_, gradient + biases);
  }

  int outs_;
  int row_length_;
  std::vector<size_t> channel_rows_;
  Buffer by_row_;
  std::vector<Scratch> scratch_;  // for each thread
};

}  // namespace

std::unique_ptr<Stage> make_sparse_conv_stage(const StageSetup& setup, const Layer& layer) {
  return std::make_unique<SparseConvStage>(setup, layer);
}

}  // namespace jobctl::trainer
