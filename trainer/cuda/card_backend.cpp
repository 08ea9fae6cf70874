#include "trainer/cuda/card_backend.hpp"

#include <algorithm>
#include <optional>
#include <ranges>
#include <span>

#include "common/base/text.hpp"

namespace jobctl::trainer::card {
namespace {

class CardBackend final : public Backend {
 public:
  CardBackend(const Plan& plan, NetworkBuilder build) : bench_(plan), stages_(build(bench_)) {}

  std::string device() const override { return "cuda"; }
  std::string kernels() const override { return replace_all(bench_.card.name, " ", "_"); }
  int steps_at_once() const override { return StepQueue::capacity; }
  std::optional<double> host_to_card_gb_per_s() override { return measure_host_to_card_gb_per_s(); }

  void set_state(const State& state) override {
    const Parameters& on_card = bench_.parameters;
    bench_.main.upload(on_card.weights, state.weights.data(), state.weights.size());
    bench_.main.upload(on_card.first_moment, state.first_moment.data(), state.first_moment.size());
    bench_.main.upload(on_card.second_moment, state.second_moment.data(),
                       state.second_moment.size());
    finish_all(Finish::refresh);
    if (!step_) {
      record_step();
    }
    bench_.main.finish();
  }

  State state() override {
    const auto fetch = [&](const float* on_card) {
      std::vector<float> values(on_card == nullptr ? 0 : bench_.plan.model->parameter_count);
      bench_.main.download(values.data(), on_card, values.size());
      return values;
    };
    const Parameters& on_card = bench_.parameters;
    return {fetch(on_card.weights), fetch(on_card.first_moment), fetch(on_card.second_moment)};
  }

  std::vector<float> train(const std::vector<Step>& steps) override {
    send(steps);
    for (size_t i = 0; i < steps.size(); ++i) {
      step_->replay(bench_.main);
    }
    std::vector<float> losses(steps.size());
    bench_.main.download(losses.data(), bench_.queue.losses, losses.size());
    return losses;
  }

  void compute_gradients(const Step& step, float* sums) override {
    const size_t count = bench_.subtrees.size() * bench_.plan.model->gradient_size();
    if (bench_.examples == 0) {
      std::fill_n(sums, count, 0.0F);
      return;
    }
    send({&step, 1});
    if (has_all_shards()) {
      queue_step(Finish::share);
    } else {
      step_->replay(bench_.main);
    }
    bench_.main.download(sums, bench_.parameters.exchange, count);
  }

  void apply(const Update& update, const float* gradient) override {
    const StepConstants constants{0, update};
    bench_.main.upload(bench_.step.constants, &constants, 1);
    bench_.main.upload(bench_.parameters.exchange, gradient, bench_.plan.model->parameter_count);
    finish_all(Finish::apply);
  }

  std::vector<Prediction> evaluate(Range examples) override {
    for (int first = examples.begin; first < examples.end; first += bench_.rows) {
      forward({false, {first, std::min(first + bench_.rows, examples.end)}});
    }
    std::vector<Prediction> predictions(examples.size());
    bench_.main.download(predictions.data(), bench_.predictions + examples.begin,
                         predictions.size());
    return predictions;
  }

 private:
  bool has_all_shards() const { return bench_.plan.own_shards.size() == bench_.plan.shards; }

  void send(std::span<const Step> steps) const {
    const Range own = bench_.plan.own_examples();
    std::vector<StepConstants> constants;
    std::vector<uint32_t> examples;
    for (const Step& step : steps) {
      constants.push_back({step.dropout_key, step.update});
      examples.insert(examples.end(), step.examples.begin() + own.begin,
                      step.examples.begin() + own.end);
    }
    constexpr int first = 0;
    bench_.main.upload(bench_.queue.next, &first, 1);
    bench_.main.upload(bench_.queue.constants, constants.data(), constants.size());
    bench_.main.upload(bench_.queue.examples, examples.data(), examples.size());
  }

  void record_step() {
    if (bench_.examples == 0) {
      return;
    }
    // A step that changes nothing comes first: kernels and libraries load on their first use.
    const Step trial{.examples = std::vector<uint32_t>(bench_.plan.batch_size)};
    send({&trial, 1});
    queue_step(Finish::share);
    bench_.main.finish();
    step_.emplace(bench_.main,
                  [&] { queue_step(has_all_shards() ? Finish::update : Finish::share); });
  }

  void forward(const Pass& pass) {
    for (const auto& stage : stages_) {
      stage->forward(pass);
    }
  }

  void queue_step(Finish finish) {
    forward({true, {}});
    with_side_streams([&] {
      for (const auto& stage : std::views::reverse(stages_)) {
        stage->backward();
        stage->finish(finish);
      }
    });
  }

  void finish_all(Finish finish) {
    with_side_streams([&] {
      for (const auto& stage : stages_) {
        stage->finish(finish);
      }
    });
  }

  void with_side_streams(const std::function<void()>& work) const {
    for (const CardStream& side : bench_.sides) {
      side.wait_for(bench_.main);
    }
    work();
    for (const CardStream& side : bench_.sides) {
      bench_.main.wait_for(side);
    }
  }

  Workbench bench_;
  Stages stages_;
  std::optional<CardGraph> step_;
};

}  // namespace

std::unique_ptr<Backend> make_card_backend(const Plan& plan, NetworkBuilder build) {
  return std::make_unique<CardBackend>(plan, build);
}

}  // namespace jobctl::trainer::card
