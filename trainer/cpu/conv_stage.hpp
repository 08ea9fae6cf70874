#pragma once

#include "trainer/cpu/stage.hpp"

namespace jobctl::trainer {

// An image with a border of window / 2 pixels, and where a convolution finds its terms in it.
struct PaddedImage {
  PaddedImage(Shape image, int window);

  void pad(const float* image, float* padded) const;
  void crop(const float* padded, float* image) const;

  Shape shape;
  size_t row_size;
  size_t size;
  size_t first_pixel;
  std::vector<size_t> windows;  // each output pixel's first term
  std::vector<size_t> taps;     // from there, each of the matrix's rows
};

// The forward pass and the shards' gradients. The backward pass has a dense and a sparse form.
class ConvStage : public Stage {
 public:
  ConvStage(const StageSetup& setup, const Layer& layer);

  void forward(const Visit& visit, const float* input, float* output) final;
  std::vector<Range> blocks() const final;
  void sum_gradient(int block, Range subtree, int thread, float* gradient) final;

 protected:
  const Kernels& kernels() const { return kernels_; }
  const Layer& layer() const { return layer_; }
  const float* matrix() const { return matrix_; }
  const PaddedImage& input() const { return input_; }
  float* saved_input(const Visit& visit) { return &saved_[visit.thread][visit.slot * input_.size]; }
  float* shard_gradient(const Visit& visit);
  // Adds an example's gradient of the matrix's rows from `first_row` on, biases included.
  void add_dense_gradient(const Visit& visit, const float* above, size_t first_row);

 private:
  // From the layout that the backward pass gave the shards' gradients, to the matrix's.
  virtual void arrange_gradient(const float* sum, float* gradient) const = 0;

  const Plan& plan_;
  const Kernels& kernels_;
  Layer layer_;
  const float* matrix_;
  size_t matrix_size_;
  PaddedImage input_;
  // For each thread, its slots' padded inputs, then an image of ones as the biases' input.
  std::vector<Buffer> saved_;
  std::vector<std::vector<size_t>> taps_and_ones_;  // for each thread
  std::vector<int> shard_at_;                       // by position in the batch
  Buffer shard_gradients_;
};

std::unique_ptr<Stage> make_sparse_conv_stage(const StageSetup& setup, const Layer& layer);

}  // namespace jobctl::trainer
