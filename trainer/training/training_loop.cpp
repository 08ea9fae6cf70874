#include "trainer/training/training_loop.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <csignal>

#include "common/base/error.hpp"
#include "common/base/sha256.hpp"
#include "trainer/probe/disk.hpp"
#include "trainer/training/messages.hpp"

namespace jobctl::trainer {
namespace {

constexpr Seconds between_checkpoints{15};

std::atomic<int> received_signal{0};
std::atomic<bool> was_continued{false};

void catch_stop_signals() {
  struct sigaction action{};
  action.sa_handler = [](int signal) { received_signal = signal; };
  sigaction(SIGTERM, &action, nullptr);
  action.sa_flags = static_cast<int>(SA_RESETHAND);  // a second Ctrl-C does not wait
  sigaction(SIGINT, &action, nullptr);
  // Open MPI sends this a second before SIGTERM, and SIGKILL at most a second after.
  action.sa_handler = [](int /*signal*/) { was_continued = true; };
  action.sa_flags = 0;
  sigaction(SIGCONT, &action, nullptr);
}

// 0 of none.
float median_of(std::vector<float> values) {
  std::ranges::sort(values);
  return values.empty() ? 0 : (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

float milliseconds_since(SteadyClock::time_point start) {
  return std::chrono::duration<float, std::milli>(SteadyClock::now() - start).count();
}

Error diverged(std::string_view what, int64_t step, const Recipe& recipe) {
  return failure(
      "training diverged: {} at step {}, with a learning rate of {:.3g}; lower --lr or "
      "raise --warmup-steps",
      what, step, lr_at(recipe, std::max<int64_t>(0, step - 1)));
}

}  // namespace

TrainingLoop::TrainingLoop(const Options& options, const Recipe& recipe, const Plan& plan,
                           Backend& backend, Communicator& workers)
    : options_(options),
      recipe_(recipe),
      plan_(plan),
      backend_(backend),
      // mpirun follows SIGTERM with SIGKILL after a second, and a dead worker never answers.
      team_(workers, {options.slow_after, options.worker_timeout, [this] { save_if_signalled(); }}),
      step_maker_(recipe, plan.data->train.count()),
      last_step_(std::min(recipe.steps, options.stop_after.value_or(recipe.steps))),
      eval_every_(options.eval_every.value_or(std::max<int64_t>(
          100, (std::ssize(plan.data->train.labels) - 1) / recipe.batch_size + 1))) {}

int TrainingLoop::run() {
  start();
  while (step_ < last_step_ && stop_signal_ == 0) {
    team_.set_occasion(fmt::format("at step {}", step_ + 1));
    const std::vector<float> losses =
        team_.size() == 1 ? train_alone() : std::vector{train_together()};
    check_losses(losses);
    step_ += std::ssize(losses);
    report_progress(losses.back());
    save_if_due();
  }
  save();
  if (step_ == last_step_) {
    finish();
    return 0;
  }
  team_.gather(0);  // mpirun kills all once one has failed, so none may leave before the save
  if (team_.is_first()) {
    print_message(fmt::format("stopped by a signal after step {}; {}", step_,
                              checkpoint_ ? "the same command resumes from there"
                                          : "nothing is saved without --checkpoint-dir"));
  }
  return 128 + stop_signal_;
}

void TrainingLoop::check_that_workers_agree(const StringMap& configuration) {
  const auto check = [&](std::string_view what, std::string_view text) {
    std::array<char, 64> digest{};
    std::ranges::copy(sha256_hex(text), digest.begin());
    if (team_.gather(digest)[0] != digest) {
      throw bad_input("{} differ from those of worker 0; all workers need the same", what);
    }
  };
  check("the data", value_of(configuration, "--data"));
  std::string options = fmt::format("{} {}", last_step_, eval_every_);
  for (const auto& [name, value] : configuration) {
    options += name + value;
  }
  check("the options", options);
}

void TrainingLoop::start() {
  team_.set_occasion("to start");
  const Model& model = *plan_.model;
  Checkpoint checkpoint{0, initial_state(model, recipe_)};
  if (team_.size() > 1 || !options_.checkpoint_dir.empty()) {
    const StringMap configuration = configuration_of(model, *plan_.data, recipe_, plan_.mode);
    check_that_workers_agree(configuration);
    if (team_.is_first() && !options_.checkpoint_dir.empty()) {
      checkpoint_.emplace(options_.checkpoint_dir, model, configuration);
      checkpoint = checkpoint_->load().value_or(checkpoint);
    }
  }
  if (checkpoint.step > last_step_) {
    throw bad_input(
        "{} is at step {}, but this run ends at {}; make it longer, or pass another "
        "--checkpoint-dir",
        checkpoint_->path().native(), checkpoint.step, last_step_);
  }
  if (team_.is_first() && !options_.output_dir.empty()) {
    prepare_folder(options_.output_dir);
  }
  // The workers need not share a disk.
  State& state = checkpoint.state;
  team_.copy_from_first(std::as_writable_bytes(std::span(&checkpoint.step, 1)));
  for (std::vector<float>* values : {&state.weights, &state.first_moment, &state.second_moment}) {
    team_.copy_from_first(std::as_writable_bytes(std::span(*values)));
  }
  backend_.set_state(state);
  step_ = saved_step_ = checkpoint.step;
  saved_at_ = SteadyClock::now();
  catch_stop_signals();
  if (team_.is_first()) {
    print_settings();
  }
}

void TrainingLoop::print_settings() const {
  print_result(
      fmt::format("config: workers={} global_batch={} lr={} lr_scaling={} base_batch={} "
                  "optimizer={} schedule={} "
                  "steps={} seed={} shards={} device={} mode={} kernels={} threads={}",
                  team_.size(), recipe_.batch_size, recipe_.lr, name_of(options_.lr_scaling),
                  options_.base_batch.value_or(recipe_.batch_size), name_of(recipe_.optimizer),
                  name_of(recipe_.schedule), recipe_.steps, recipe_.seed, recipe_.shards,
                  backend_.device(), name_of(plan_.mode), backend_.kernels(), plan_.threads));
  if (step_ > 0) {
    print_message(
        fmt::format("resuming from {} after step {}", checkpoint_->path().native(), step_));
  }
}

// The first step after which there is more to do than the next step.
int64_t TrainingLoop::next_pause() const {
  int64_t pause = std::min(last_step_, step_ + backend_.steps_at_once());
  for (const int64_t every :
       {options_.log_every, eval_every_, options_.checkpoint_every.value_or(0)}) {
    pause = every == 0 ? pause : std::min(pause, (step_ / every + 1) * every);
  }
  return pause;
}

std::vector<float> TrainingLoop::train_alone() {
  const auto start = SteadyClock::now();
  std::vector<Step> steps;
  for (int64_t step = step_, end = next_pause(); step < end; ++step) {
    steps.push_back(step_maker_.make(step));
  }
  std::vector<float> losses = backend_.train(steps);
  step_milliseconds_.insert(step_milliseconds_.end(), steps.size(),
                            milliseconds_since(start) / static_cast<float>(steps.size()));
  stop_signal_ = received_signal;
  return losses;
}

float TrainingLoop::train_together() {
  const auto start = SteadyClock::now();
  gradient_.resize(plan_.model->gradient_size());
  own_sums_.resize(gradient_.size() * subtrees_of(plan_.own_shards).size());
  const Step step = step_maker_.make(step_);
  backend_.compute_gradients(step, own_sums_.data());
  computing_ += SteadyClock::now() - start;
  // A signal reaches the workers at different times, or only one; all stop after the same step.
  stop_signal_ = std::ranges::max(team_.gather(received_signal.load()));
  team_.add_gradients(plan_.shards, own_sums_, gradient_);
  backend_.apply(step.update, gradient_.data());
  step_milliseconds_.push_back(milliseconds_since(start));
  return gradient_.back();
}

void TrainingLoop::check_losses(const std::vector<float>& sums) const {
  const auto odd = std::ranges::find_if(sums, [](float sum) { return !std::isfinite(sum); });
  if (odd == sums.end()) {
    return;
  }
  const int64_t step = step_ + (odd - sums.begin()) + 1;
  if (team_.is_first()) {
    print_result(fmt::format("step={} loss={}", step, std::isnan(*odd) ? "nan" : "inf"));
  }
  throw diverged(std::isnan(*odd) ? "the loss is NaN" : "the loss is infinite", step, recipe_);
}

// An mpirun that is ending a job reads no more output, so printing may block until the kill.
void TrainingLoop::print_progress(std::string_view line) {
  save_if_signalled();
  print_result(line, [this] { save_if_signalled(); });
}

void TrainingLoop::report_progress(float loss_sum) {
  if (team_.is_first() && (step_ % options_.log_every == 0 || step_ == last_step_)) {
    const auto first = step_milliseconds_.begin() + static_cast<ptrdiff_t>(steps_reported_);
    print_progress(fmt::format("step={} epoch={:.2f} loss={} lr={:.6g} ms_per_step={:.3f}", step_,
                               static_cast<double>(step_ * recipe_.batch_size) /
                                   static_cast<double>(plan_.data->train.count()),
                               loss_sum / static_cast<float>(recipe_.batch_size),
                               lr_at(recipe_, step_ - 1),
                               median_of({first, step_milliseconds_.end()})));
    steps_reported_ = step_milliseconds_.size();
  }
  if (eval_every_ > 0 && step_ % eval_every_ == 0 && step_ < last_step_ && stop_signal_ == 0) {
    const std::string results = evaluate();
    if (team_.is_first()) {
      print_progress(results);
    }
  }
}

// Each worker takes its share of the examples, and all results are added in the file's order.
std::string TrainingLoop::evaluate() {
  constexpr int between_signal_checks = 2048;
  team_.set_occasion(fmt::format("to evaluate after step {}", step_));
  const std::vector<int32_t>& labels = plan_.data->test.labels;
  std::vector<Prediction> predictions(labels.size(), {.loss = 0, .label = -1});
  const Range own = team_.share_of(static_cast<int>(labels.size()));
  for (int first = own.begin; first < own.end; first += between_signal_checks) {
    save_if_signalled();
    std::ranges::copy(backend_.evaluate({first, std::min(own.end, first + between_signal_checks)}),
                      predictions.begin() + first);
  }
  team_.complete(std::span(predictions));
  double loss = 0;
  double correct = 0;
  double count = 0;
  for (size_t example = 0; example < labels.size(); ++example) {
    loss += predictions[example].loss;
    correct += predictions[example].label == labels[example] ? 1 : 0;
    count += predictions[example].label >= 0 ? 1 : 0;
  }
  if (!std::isfinite(loss)) {
    throw diverged("the test loss is NaN or infinite", step_, recipe_);
  }
  return fmt::format("step={} test_loss={} test_acc={:.4f} eval_count={:.0f}", step_,
                     static_cast<float>(loss / count), correct / count, count);
}

// A bad state must not replace the last good checkpoint. The loss shows it only a step later.
State TrainingLoop::finite_state() {
  State state = backend_.state();
  if (!std::ranges::all_of(state.weights, [](float weight) { return std::isfinite(weight); })) {
    throw diverged("a weight is NaN or infinite", step_, recipe_);
  }
  return state;
}

void TrainingLoop::save() {
  if (checkpoint_ && saved_step_ != step_) {
    checkpoint_->save({step_, finite_state()});
    saved_step_ = step_;
    saved_at_ = SteadyClock::now();
  }
}

void TrainingLoop::save_if_due() {
  save_if_signalled();
  if (options_.checkpoint_every ? step_ % *options_.checkpoint_every == 0
                                : SteadyClock::now() - saved_at_ > between_checkpoints) {
    save();
  }
}

void TrainingLoop::save_if_signalled() {
  if (received_signal != 0 || was_continued.exchange(false)) {
    save();
  }
}

void TrainingLoop::report_slow_workers() {
  constexpr double tolerated_ratio = 1.5;
  constexpr double least_seconds_lost = 0.5;
  const int examples = plan_.own_examples().size();
  const auto paces = team_.gather(examples == 0 ? 0 : computing_.count() / examples);
  double fastest = INFINITY;
  for (const double pace : paces) {
    fastest = pace > 0 ? std::min(fastest, pace) : fastest;
  }
  for (size_t worker = 0; team_.is_first() && worker < paces.size(); ++worker) {
    const bool is_noticeable = (paces[worker] - fastest) * examples > least_seconds_lost;
    if (paces[worker] > tolerated_ratio * fastest && is_noticeable) {
      print_message(
          fmt::format("warning: worker {} was slow: it took {:.1f} times as long for an "
                      "example as the fastest, and the others waited",
                      worker, paces[worker] / fastest));
    }
  }
}

void TrainingLoop::finish() {
  const std::vector<float> weights = finite_state().weights;
  std::string line = evaluate();
  report_slow_workers();
  const std::string hash = weights_sha256(*plan_.model, weights);
  if (!team_.is_first()) {
    return;
  }
  if (!options_.output_dir.empty()) {
    save_model(options_.output_dir, *plan_.model, *plan_.data, weights);
  }
  if (options_.probe) {
    line += fmt::format(" disk_mb_per_s={:.1f}", disk_mb_per_s("."));
    if (const auto speed = backend_.host_to_card_gb_per_s()) {
      line += fmt::format(" host_to_card_gb_per_s={:.2f}", *speed);
    }
  }
  print_result(fmt::format("{} ms_per_step={:.3f} weights_sha256={}", line,
                           median_of(step_milliseconds_), hash));
}

}  // namespace jobctl::trainer
