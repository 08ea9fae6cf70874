#include "trainer/model/recipe.hpp"

#include <numbers>

#include "tests/support/catch.hpp"

namespace jobctl::trainer {

TEST_CASE("the rate rises in a line and falls in a cosine") {
  Recipe recipe{.steps = 110, .lr = 2, .warmup_steps = 10};
  CHECK(lr_at(recipe, 0) == Approx(0.2));
  CHECK(lr_at(recipe, 9) == 2);
  for (int step = 0; step < 100; ++step) {
    CHECK(std::abs(lr_at(recipe, 10 + step) - 1 - std::cos(std::numbers::pi * step / 100)) < 1e-14);
  }
  recipe.schedule = Schedule::constant;
  CHECK(lr_at(recipe, 109) == 2);
}

TEST_CASE("each epoch has every example once, also where a batch straddles two") {
  const Recipe recipe{.seed = 3, .batch_size = 7, .steps = 10};
  StepMaker maker(recipe, 10);
  std::vector<uint32_t> sequence;
  for (int step = 0; step < 10; ++step) {
    const Step made = maker.make(step);
    CHECK(made.examples == StepMaker(recipe, 10).make(step).examples);
    sequence.insert(sequence.end(), made.examples.begin(), made.examples.end());
  }
  REQUIRE(sequence.size() == 70);
  const std::vector<uint32_t> all{0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
  for (auto epoch = sequence.begin(); epoch != sequence.end(); epoch += 10) {
    CHECK(std::is_permutation(all.begin(), all.end(), epoch));
  }
  CHECK_FALSE(std::equal(sequence.begin(), sequence.begin() + 10, sequence.begin() + 10));
}

TEST_CASE("any number of workers adds the shards in the same tree") {
  constexpr int shards = 16;
  constexpr size_t count = 200;
  std::vector<float> values(shards * count);
  for (size_t at = 0; at < values.size(); ++at) {
    values[at] = random_uniform(1, at);
  }
  std::vector<float> expected(count);
  std::vector<float> in_a_row(count);
  for (size_t at = 0; at < count; ++at) {
    const std::function<float(int, int)> tree = [&](int first, int size) {
      return size == 1 ? values[first * count + at]
                       : tree(first, size / 2) + tree(first + size / 2, size / 2);
    };
    expected[at] = tree(0, shards);
    for (int shard = 0; shard < shards; ++shard) {
      in_a_row[at] += tree(shard, 1);
    }
  }
  REQUIRE(expected != in_a_row);  // so the order does matter for these values

  const int workers = GENERATE(range(1, 17));
  std::vector<Range> subtrees;
  std::vector<float*> sums;
  for (int worker = 0; worker < workers; ++worker) {
    for (const Range subtree : subtrees_of(part_of(shards, workers, worker))) {
      subtrees.push_back(subtree);
      sums.push_back(&values[subtree.begin * count]);
      add_shards(sums.back(), count, subtree.size(), count);
    }
  }
  add_subtrees(subtrees, sums, count);
  CHECK(std::vector(sums[0], sums[0] + count) == expected);
}

}  // namespace jobctl::trainer
