#include "trainer/cuda/workbench.hpp"

#include <algorithm>
#include <utility>

namespace jobctl::trainer::card {
namespace {

template <class T>
const T* resident_copy(Workbench& bench, const std::vector<T>& values) {
  T* const copy = bench.memory.allocate<T>(values.size());
  bench.main.upload(copy, values.data(), values.size());
  return copy;
}

CardExamples resident_copy(Workbench& bench, const Examples& examples) {
  return {resident_copy(bench, examples.bytes), resident_copy(bench, examples.floats),
          resident_copy(bench, examples.labels)};
}

}  // namespace

Workbench::Workbench(Plan training)
    : plan(std::move(training)),
      card(choose_card(plan.mode, plan.local_rank)),
      examples(plan.own_examples().size()),
      rows(std::max(examples, 1)) {
  for (const Range subtree : subtrees_of(plan.own_shards)) {
    subtrees.push_back(
        {subtree.begin - plan.own_shards.begin, subtree.end - plan.own_shards.begin});
  }
  train = resident_copy(*this, plan.data->train);
  test = resident_copy(*this, plan.data->test);
  mean = resident_copy(*this, plan.data->mean);
  scale = resident_copy(*this, plan.data->scale);
  predictions = memory.allocate<Prediction>(plan.data->test.count());
  queue = {memory.allocate<int>(1), memory.allocate<StepConstants>(StepQueue::capacity),
           memory.allocate<uint32_t>(index_count(StepQueue::capacity, rows)),
           memory.allocate<float>(StepQueue::capacity)};
  step = {memory.allocate<StepConstants>(1), memory.allocate<uint32_t>(rows),
          memory.allocate<int32_t>(rows)};
  const size_t count = plan.model->parameter_count;
  parameters = {memory.allocate<float>(count), memory.allocate<float>(count),
                memory.allocate<float>(plan.optimizer == Optimizer::adamw ? count : 0),
                memory.allocate<float>(subtrees.size() * plan.model->gradient_size())};
}

}  // namespace jobctl::trainer::card
