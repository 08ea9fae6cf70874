#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>

#include "common/mirror/collector.hpp"
#include "providers/remote/attempt_state.hpp"
#include "providers/remote/connection.hpp"

namespace jobctl::remote {

// Takes one attempt from its upload to the result in its folder. Every step can be repeated, so
// after a crash a new one goes on from the stored state.
class RemoteAttempt : private mirror::Store {
 public:
  // Throws bad input for a job that cannot run, and else completes the state's job and report.
  using Planner = std::function<providers::Plan(AttemptState&)>;

  RemoteAttempt(std::shared_ptr<Connection> connection, providers::Attempt attempt,
                Planner planner);

  // Returns when the folder is final. It outlasts every fault.
  void run();

  // For any thread.
  void request_cancel();
  providers::Report report() const;
  bool is_over() const;

 private:
  struct Stopped : std::exception {};

  void take_next_steps();
  bool can_give_way() const;

  // launching.cpp
  void launch();
  void upload(PluginClient& plugin);
  void send_launch(PluginClient& plugin);

  // following.cpp
  void follow();
  void start_over_if_folder_is_gone();
  void take_in(const Sighting& sighting, const mirror::News& news);
  void take_in(const mirror::News& news);
  void collect(mirror::Collector& collector, bool is_last);
  void pass_on_cancel();
  void collect_last_files(mirror::Collector& collector);
  void append_service_log();

  void tidy_up();
  void remove_objects();
  void give_up();

  std::vector<Object> list(const std::string& prefix) override;
  bool read(const std::string& key, const fs::path& file) override;
  void remove(const Strings& keys) override;
  std::shared_ptr<PluginClient> plugin() const { return connection_->sign_ins->working(shell()); }
  const Environment& shell() const { return private_values_.environment; }

  // Writes the state if it has changed, and shows it with this activity.
  void save(std::string activity);
  void show(std::string activity);
  std::string trouble_text(std::string_view trouble) const;
  void append(const record::EventBody& event) const;
  bool cancel_requested() const;
  // A new request to cancel ends it early.
  void pause(Seconds time);
  protocol::JobName job_name() const { return {state_.job.id, state_.report.job}; }
  Seconds interval() const { return connection_->site.poll_interval; }
  Seconds time_to_stop() const;

  std::shared_ptr<Connection> connection_;
  providers::Attempt attempt_;
  Planner planner_;
  mirror::AttemptKeys keys_;
  record::PrivateValues private_values_;
  AttemptState state_;
  std::string saved_state_;
  bool folder_was_gone_ = false;  // when a save made it anew
  bool cancel_staged_ = false;
  int refused_collections_ = 0;
  int failed_tidyings_ = 0;
  bool awaited_sign_in_ = false;

  mutable std::mutex mutex_;
  std::condition_variable woken_;
  providers::Report shown_;
  bool cancel_requested_ = false;
  bool is_woken_ = false;
  bool is_over_ = false;
};

}  // namespace jobctl::remote
