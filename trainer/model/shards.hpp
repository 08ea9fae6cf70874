#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace jobctl::trainer {

struct Range {
  int begin = 0;
  int end = 0;

  int size() const { return end - begin; }
};

// Part `index` of `total` things in `parts` nearly equal parts, which may be empty. It deals
// examples to shards, and shards to workers.
inline Range part_of(int total, int parts, int index) {
  return {static_cast<int>(int64_t{total} * index / parts),
          static_cast<int>(int64_t{total} * (index + 1) / parts)};
}

// Shards are added in a balanced binary tree: ((0 + 1) + (2 + 3)) + ... These are the largest
// whole subtrees within `shards`, in order; each one's size is a power of two.
std::vector<Range> subtrees_of(Range shards);

// Finishes the tree. `sums[i]` points at `count` values of the sum over `subtrees[i]`, which
// together are one subtree. The total replaces sums[0]; the others are overwritten too.
void add_subtrees(const std::vector<Range>& subtrees, const std::vector<float*>& sums,
                  size_t count);
// The same for the single shards of one subtree, which lie `stride` values apart.
void add_shards(float* first, size_t stride, int shards, size_t count);

}  // namespace jobctl::trainer
