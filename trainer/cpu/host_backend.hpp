#pragma once

#include <algorithm>

#include "trainer/cpu/thread_pool.hpp"
#include "trainer/model/backend.hpp"

namespace jobctl::trainer {

// What the backends that compute in main memory share.
class HostBackend : public Backend {
 public:
  explicit HostBackend(const Plan& plan) : plan_(plan), pool_(plan.threads) {}

  std::string device() const final { return "cpu"; }

  std::vector<float> train(const std::vector<Step>& steps) final {
    gradient_.resize(model().gradient_size());
    std::vector<float> losses;
    for (const Step& step : steps) {
      compute_gradients(step, gradient_.data());
      apply(step.update, gradient_.data());
      losses.push_back(gradient_.back());
    }
    return losses;
  }

 protected:
  const Plan& plan() const { return plan_; }
  const Model& model() const { return *plan_.model; }
  const Dataset& data() const { return *plan_.data; }
  ThreadPool& pool() { return pool_; }

 private:
  Plan plan_;
  ThreadPool pool_;
  std::vector<float> gradient_;
};

}  // namespace jobctl::trainer
