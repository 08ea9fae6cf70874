#pragma once

#include "trainer/cuda/finish.cuh"
#include "trainer/cuda/indexing.cuh"

namespace jobctl::trainer::card {

// One thread for each slice and column of a matrix: adds those rows one after another.
template <class T>
struct AddRows {
  const T* matrix;
  Divisor columns;
  Slices slices;
  float* sums;  // a row for each slice
  bool continues;

  __device__ void operator()(int index) const {
    const auto [slice, column] = columns.divide(index);
    const int end = slices.start(slice + 1);
    float sum = continues ? sums[index] : 0.0F;
#pragma unroll 8
    for (int row = slices.start(slice); row < end; ++row) {
      sum += static_cast<float>(matrix[row * columns.value() + column]);
    }
    sums[index] = sum;
  }
};

template <class T>
void add_rows(const CardStream& stream, const T* matrix, int columns, const Slices& slices,
              float* sums,  // NOLINT(readability-non-const-parameter): the kernel writes it
              bool continues = false) {
  launch_each(stream, slices.count * columns,
              AddRows<T>{matrix, Divisor(columns), slices, sums, continues});
}

// A row of gradients for each of the worker's shards.
struct ShardRows {
  float* rows;
  int size;

  // The balanced tree over a subtree's rows, which it uses up. Four levels at a time are added in
  // registers, where zeros stand for leaves that a small tree lacks.
  __device__ float gradient(int index, Range subtree) const {
    constexpr int leaves = 16;
    const int shards = subtree.end - subtree.begin;
    float* const column = rows + subtree.begin * size + index;
    for (int spacing = 1;; spacing *= leaves) {
      for (int first = 0; first < shards; first += spacing * leaves) {
        std::array<float, leaves> sums{};
#pragma unroll
        for (int leaf = 0; leaf < leaves; ++leaf) {
          const int shard = first + leaf * spacing;
          sums[leaf] = shard < shards ? column[shard * size] : 0.0F;
        }
        const float sum = add_tree<0, leaves>(sums);
        if (spacing * leaves >= shards) {
          return sum;
        }
        column[first * size] = sum;
      }
    }
  }

  __device__ void publish(int /*index*/, float /*weight*/) const {}

 private:
  template <int first, int count, class Leaves>
  __device__ static float add_tree(const Leaves& leaves) {
    if constexpr (count == 1) {
      return leaves[first];
    } else {
      return add_tree<first, count / 2>(leaves) + add_tree<first + count / 2, count / 2>(leaves);
    }
  }
};

// Takes a span's gradients by way of the shards to the optimiser, on a side stream.
class ShardSums {
 public:
  ShardSums(Workbench& bench, const CardStream& side, Span span)
      : bench_(bench),
        stream_(side),
        span_(span),
        rows_{bench.memory.allocate<float>(index_count(bench.plan.own_shards.size(), span.size)),
              span.size} {}

  const CardStream& stream() const { return stream_; }
  const ShardRows& rows() const { return rows_; }

  // `gradients` has a row for each of these examples. The ranges of a step must come in order.
  template <class T>
  void add_examples(const T* gradients, Range examples) const {
    add_rows(stream_, gradients, span_.size, Slices::of_shards(bench_.plan, examples), rows_.rows,
             examples.begin > 0);
  }

  void finish(Finish finish) const {
    if (finish != Finish::refresh) {
      finish_parameters(bench_, stream_, span_, rows_, finish);
    }
  }

 private:
  const Workbench& bench_;
  const CardStream& stream_;
  Span span_;
  ShardRows rows_;
};

// The gradient of a layer's biases. Another stage adds them on the way forward.
template <class T>
class BiasStage final : public Stage {
 public:
  BiasStage(Workbench& bench, const Layer& layer, const T* output_gradient)
      : bench_(bench),
        shape_(layer.output),
        output_gradient_(output_gradient),
        of_examples_(bench.memory.allocate<float>(
            shape_.pixels() == 1 ? 0 : index_count(bench.rows, shape_.channels))),
        sums_(bench, bench.next_side_stream(), {layer.bias_offset(), shape_.channels}) {}

  void backward() override {
    sums_.stream().wait_for(bench_.main);
    if (of_examples_ == nullptr) {
      sums_.add_examples(output_gradient_, {0, bench_.rows});
      return;
    }
    add_rows(sums_.stream(), output_gradient_, shape_.channels,
             Slices::of_length(shape_.pixels(), bench_.rows * shape_.pixels()), of_examples_);
    sums_.add_examples(of_examples_, {0, bench_.rows});
  }

  void finish(Finish finish) override { sums_.finish(finish); }

 private:
  const Workbench& bench_;
  Shape shape_;
  const T* output_gradient_;
  float* of_examples_;
  ShardSums sums_;
};

}  // namespace jobctl::trainer::card
