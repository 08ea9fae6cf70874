#pragma once

#include <optional>

#include "trainer/training/checkpoint.hpp"
#include "trainer/training/options.hpp"
#include "trainer/training/team.hpp"

namespace jobctl::trainer {

// One worker's part of a run, from resuming to the last line. All workers hold the same state
// between steps; the first alone prints results, and reads and writes files.
class TrainingLoop {
 public:
  TrainingLoop(const Options& options, const Recipe& recipe, const Plan& plan, Backend& backend,
               Communicator& workers);

  // Returns the exit status.
  int run();

 private:
  void check_that_workers_agree(const StringMap& configuration);
  void start();
  void print_settings() const;
  int64_t next_pause() const;
  std::vector<float> train_alone();
  float train_together();
  void check_losses(const std::vector<float>& sums) const;
  void print_progress(std::string_view line);
  void report_progress(float loss_sum);
  std::string evaluate();
  State finite_state();
  void save();
  void save_if_due();
  void save_if_signalled();
  void report_slow_workers();
  void finish();

  const Options& options_;
  const Recipe& recipe_;
  const Plan& plan_;
  Backend& backend_;
  Team team_;
  StepMaker step_maker_;
  int64_t last_step_;
  int64_t eval_every_;
  std::optional<CheckpointFile> checkpoint_;

  int64_t step_ = 0;  // how many are done
  int64_t saved_step_ = 0;
  SteadyClock::time_point saved_at_;
  int stop_signal_ = 0;  // as all workers know it
  std::vector<float> step_milliseconds_;
  size_t steps_reported_ = 0;
  Seconds computing_{0};  // without the waits for others
  std::vector<float> own_sums_;
  std::vector<float> gradient_;
};

}  // namespace jobctl::trainer
