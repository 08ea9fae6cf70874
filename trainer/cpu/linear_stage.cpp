#include <algorithm>
#include <array>
#include <bit>

#include "trainer/cpu/stage.hpp"

namespace jobctl::trainer {
namespace {

// The matrix's rows go in panels of this many. A panel's inputs, gradient and transposed weights
// each lie in one piece, and are a block.
constexpr int panel_rows = 64;

// The backward pass only notes each example's gradient. The weight gradient comes afterwards, a
// panel at a time for all shards, so the tree is added up in the cache and no shard's is stored.
class LinearStage final : public Stage {
 public:
  LinearStage(const StageSetup& setup, const Layer& layer)
      : plan_(setup.plan),
        kernels_(setup.kernels),
        layer_(layer),
        matrix_(setup.weights + layer.offset),
        ins_(layer.fan_in()),
        outs_(layer.output.channels),
        panels_(ins_ / panel_rows + 1),
        own_(plan_.own_examples()),
        inputs_(size_t{panel_rows} * panels_ * own_.size(), 1.0F),  // 1 is the biases' input
        gradients_(outs_ * own_.size()),
        transposed_(setup.needs_input_gradient ? outs_ * panel_rows * panels_ : 0),
        tree_levels_(plan_.threads,
                     Buffer(outs_ * panel_rows * std::bit_width<unsigned>(plan_.shards))),
        counting_(multiples_of(1, std::max<size_t>(linear_segment, outs_))),
        input_rows_(multiples_of(ins_, setup.slots)),
        output_rows_(multiples_of(outs_, setup.slots)),
        panel_examples_(multiples_of(panel_rows, own_.size())) {}

  void forward(const Visit& visit, const float* input, float* output) override {
    for (int i = 0; i < visit.count; ++i) {
      std::copy_n(matrix_ + ins_ * outs_, outs_, output + i * outs_);
    }
    const std::array<const float*, 1> sum_so_far{output};
    for (int first = 0; first < ins_; first += linear_segment) {
      kernels_.multiply({.a = input + first,
                         .a_rows = std::span(input_rows_).first(visit.count),
                         .a_terms = count_to(std::min(linear_segment, ins_ - first)),
                         .b = matrix_ + first * outs_,
                         .b_stride = outs_,
                         .c = output,
                         .c_stride = outs_,
                         .columns = layer_.output.channels,
                         .addends = sum_so_far});
    }
    for (int panel = 0; visit.step != nullptr && panel < panels_; ++panel) {
      for (int i = 0; i < visit.count; ++i) {
        std::copy_n(input + input_rows_[i] + panel * panel_rows, inputs_in(panel),
                    saved_inputs(panel, visit.position + i));
      }
    }
  }

  void backward(const Visit& visit, const float* above, float* below) override {
    std::copy_n(above, visit.count * outs_, saved_gradient(visit.position));
    for (int panel = 0; !transposed_.empty() && panel < panels_; ++panel) {
      kernels_.multiply({.a = above,
                         .a_rows = std::span(output_rows_).first(visit.count),
                         .a_terms = count_to(outs_),
                         .b = &transposed_[outs_ * panel_rows * panel],
                         .b_stride = panel_rows,
                         .c = below + panel * panel_rows,
                         .c_stride = static_cast<size_t>(ins_),
                         .columns = inputs_in(panel)});
    }
  }

  std::vector<Range> blocks() const override {
    std::vector<Range> ranges;
    for (int panel = 0; panel < panels_; ++panel) {
      const size_t begin = layer_.offset + outs_ * panel_rows * panel;
      ranges.push_back({static_cast<int>(begin), static_cast<int>(begin + outs_ * rows_in(panel))});
    }
    return ranges;
  }

  void sum_gradient(int block, Range subtree, int thread, float* gradient) override {
    const size_t panel_size = outs_ * panel_rows;
    float* levels = tree_levels_[thread].data();
    std::vector<const float*> left_siblings;
    for (size_t level = 0; level * panel_size < tree_levels_[thread].size(); ++level) {
      left_siblings.push_back(levels + level * panel_size);
    }
    for (int leaf = 0; leaf < subtree.size(); ++leaf) {
      // As in counting: each carry joins the waiting left half of one level.
      const size_t carries = std::countr_one<unsigned>(leaf);
      const Range examples = plan_.examples_of(subtree.begin + leaf);
      kernels_.multiply({.a = saved_inputs(block, examples.begin),
                         .a_rows = count_to(rows_in(block)),
                         .a_terms = std::span(panel_examples_).first(examples.size()),
                         .b = saved_gradient(examples.begin),
                         .b_stride = outs_,
                         .c = leaf + 1 == subtree.size()
                                  ? gradient + layer_.offset + block * panel_size
                                  : levels + carries * panel_size,
                         .c_stride = outs_,
                         .columns = layer_.output.channels,
                         .addends = std::span(left_siblings).first(carries)});
    }
  }

  void weights_changed(int block) override {
    if (transposed_.empty()) {
      return;
    }
    const size_t first = outs_ * panel_rows * block;
    const int rows = inputs_in(block);
    for (size_t out = 0; out < outs_; ++out) {
      for (int row = 0; row < rows; ++row) {
        transposed_[first + out * panel_rows + row] = matrix_[first + row * outs_ + out];
      }
    }
  }

 private:
  int inputs_in(int panel) const { return std::min(panel_rows, ins_ - panel * panel_rows); }
  int rows_in(int panel) const { return std::min(panel_rows, ins_ + 1 - panel * panel_rows); }
  std::span<const size_t> count_to(size_t end) const { return std::span(counting_).first(end); }

  float* saved_inputs(size_t panel, int position) {
    return inputs_.data() + (panel * own_.size() + position - own_.begin) * panel_rows;
  }
  float* saved_gradient(int position) {
    return gradients_.data() + (position - own_.begin) * outs_;
  }

  const Plan& plan_;
  const Kernels& kernels_;
  Layer layer_;
  const float* matrix_;
  int ins_;
  size_t outs_;
  int panels_;
  Range own_;
  Buffer inputs_;                    // [panel][example][row]
  Buffer gradients_;                 // [example][output]
  Buffer transposed_;                // [panel][output][row]
  std::vector<Buffer> tree_levels_;  // for each thread
  std::vector<size_t> counting_;
  std::vector<size_t> input_rows_;
  std::vector<size_t> output_rows_;
  std::vector<size_t> panel_examples_;
};

}  // namespace

std::unique_ptr<Stage> make_linear_stage(const StageSetup& setup, const Layer& layer) {
  return std::make_unique<LinearStage>(setup, layer);
}

}  // namespace jobctl::trainer
