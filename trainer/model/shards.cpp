#include "trainer/model/shards.hpp"

namespace jobctl::trainer {

std::vector<Range> subtrees_of(Range shards) {
  std::vector<Range> subtrees;
  for (int begin = shards.begin; begin < shards.end; begin = subtrees.back().end) {
    int size = 1;
    while (begin % (2 * size) == 0 && begin + 2 * size <= shards.end) {
      size *= 2;
    }
    subtrees.push_back({begin, begin + size});
  }
  return subtrees;
}

void add_subtrees(const std::vector<Range>& subtrees, const std::vector<float*>& sums,
                  size_t count) {
  struct Node {
    int size;
    float* sum;
  };
  // The nodes that wait for their right sibling, so each is smaller than the one before.
  std::vector<Node> waiting;
  for (size_t i = 0; i < subtrees.size(); ++i) {
    Node right{subtrees[i].size(), sums[i]};
    while (!waiting.empty() && waiting.back().size == right.size) {
      float* left = waiting.back().sum;
      for (size_t at = 0; at < count; ++at) {
        left[at] += right.sum[at];
      }
      right = {2 * right.size, left};
      waiting.pop_back();
    }
    waiting.push_back(right);
  }
}

void add_shards(float* first, size_t stride, int shards, size_t count) {
  std::vector<Range> leaves;
  std::vector<float*> sums;
  for (int shard = 0; shard < shards; ++shard) {
    leaves.push_back({shard, shard + 1});
    sums.push_back(first + shard * stride);
  }
  add_subtrees(leaves, sums, count);
}

}  // namespace jobctl::trainer
