#include "providers/remote/remote_attempt.hpp"

#include <fcntl.h>

#include "common/mirror/full_disk.hpp"
#include "providers/remote/backoff.hpp"

namespace jobctl::remote {

RemoteAttempt::RemoteAttempt(std::shared_ptr<Connection> connection, providers::Attempt attempt,
                             Planner planner)
    : connection_(std::move(connection)),
      attempt_(std::move(attempt)),
      planner_(std::move(planner)),
      keys_(attempt_.launch.marker) {
  if (const auto text = try_read_file(attempt_.launch.private_file)) {
    private_values_ = parse_json(*text, "the run's private file").get<record::PrivateValues>();
  } else if (errno != ENOENT) {
    throw os_error("read", attempt_.launch.private_file.native());
  }
  const auto stored = load_state(attempt_.folder);
  // An attempt that has run is never launched again, even if its folder has been lost.
  state_ =
      stored.value_or(AttemptState{.job = {.id = attempt_.launch.marker, .needs = attempt_.needs},
                                   .has_own_objects = attempt_.has_started,
                                   .launch_sent = attempt_.has_started,
                                   .was_running = attempt_.has_started});
  // Not written again, so that a full disk cannot keep a cancel from a job that bills.
  saved_state_ = stored ? dump_json(*stored) : "";
  state_.site = connection_->site;
  save("");
}

void RemoteAttempt::run() {
  Backoff backoff(std::min(interval(), Seconds(2)));
  for (std::string last_trouble;;) {
    try {
      take_next_steps();
      break;
    } catch (const Stopped&) {
      continue;
    } catch (const std::exception& error) {
      if (std::exchange(last_trouble, error.what()) != error.what()) {
        connection_->host.log(fmt::format("run {}: {}", attempt_.launch.run_id, error.what()));
      }
      connection_->watch->reach().note_failure(error);
      if (can_give_way()) {
        state_.report.gave_way = true;
        break;
      }
      show(trouble_text(error.what()));
      pause(backoff.after(error));
    }
  }
  connection_->watch->remove(state_.job.id);
  show("");
  const std::lock_guard lock(mutex_);
  is_over_ = true;
}

// Only while there can be no job there, and no secret.
bool RemoteAttempt::can_give_way() const {
  return attempt_.has_alternatives && !state_.launch_sent && !state_.verdict && !state_.is_bound &&
         !connection_->watch->reach().outage().empty();
}

void RemoteAttempt::take_next_steps() {
  if (record::read_result(attempt_.folder.events())) {
    return;
  }
  if (is_abandoned(attempt_.folder)) {
    give_up();
    return;
  }
  if (!state_.verdict) {
    launch();
  }
  if (!state_.verdict) {
    follow();
  }
  save("tidying up");
  if (state_.launch_sent) {
    mirror::Collector(*this, keys_, attempt_.folder, attempt_.needs.nodes).finish();
  }
  tidy_up();
  append(*state_.verdict);
}

void RemoteAttempt::tidy_up() {
  // Without a job nothing bills, so a provider that stays away must not hold the run for long.
  constexpr int most_tries = 3;
  const auto try_to_clean_up = [&]() -> std::string {
    try {
      if (state_.launch_sent) {
        plugin()->clean_up(job_name());
      }
      return "";
    } catch (const Error& error) {
      return state_.refusal.empty() ? error.what() : "";
    }
  };
  std::string job_trouble = try_to_clean_up();
  try {
    remove_objects();
  } catch (const std::exception& error) {
    const bool is_outage = dynamic_cast<const providers::Outage*>(&error) != nullptr;
    // With both refused, it is the sign-in that has expired, and the user can renew that.
    awaited_sign_in_ = !job_trouble.empty();
    if (!job_trouble.empty() ||
        (is_outage && (state_.launch_sent || ++failed_tidyings_ < most_tries))) {
      throw;
    }
    append(record::Warned{
        "left-at-provider",
        fmt::format("{} is still in the store of '{}'{}; remove it yourself. {}", keys_.prefix(),
                    state_.site.name, private_values_.secrets.empty() ? "" : ", with its secrets",
                    error.what())});
  }
  // The sign-in may have been renewed between the two.
  if (!job_trouble.empty() && awaited_sign_in_) {
    job_trouble = try_to_clean_up();
  }
  if (!job_trouble.empty()) {
    append(record::Warned{"not-cleaned-up", job_trouble});
  }
}

void RemoteAttempt::remove_objects() {
  if (!state_.has_own_objects) {
    return;
  }
  // These first: without its order, a runner that comes late runs nothing.
  remove({keys_.order(), keys_.secrets()});
  if (!state_.keeps_objects) {
    Strings keys;
    std::ranges::transform(list(keys_.prefix()), std::back_inserter(keys), &Object::key);
    remove(keys);
  }
}

void RemoteAttempt::give_up() {
  const std::string job = state_.report.job.empty() ? state_.job.id : state_.report.job;
  append(record::Warned{
      "abandoned", fmt::format("the job {} may still run at '{}', and {} is still in its store",
                               job, state_.site.name, keys_.prefix())});
  append(state_.verdict.value_or(record::Ended{.outcome = record::Outcome::cancelled,
                                               .reason = "cancelled, which nobody has confirmed"}));
}

std::vector<mirror::Store::Object> RemoteAttempt::list(const std::string& prefix) {
  std::vector<Object> objects;
  for (protocol::Object& object : plugin()->list(prefix)) {
    objects.push_back({std::move(object.key), object.size});
  }
  return objects;
}

bool RemoteAttempt::read(const std::string& key, const fs::path& file) {
  return plugin()->read(key, file);
}

void RemoteAttempt::remove(const Strings& keys) {
  plugin()->remove(keys);
}

void RemoteAttempt::save(std::string activity) {
  if (std::string text = dump_json(state_); text != saved_state_) {
    folder_was_gone_ = folder_was_gone_ || (!saved_state_.empty() && !has_state(attempt_.folder));
    try {
      save_state(attempt_.folder, state_);
    } catch (const Error& error) {  // which would pass for the provider's refusal
      throw std::runtime_error(error.what());
    }
    saved_state_ = std::move(text);
  }
  show(std::move(activity));
}

void RemoteAttempt::show(std::string activity) {
  const std::lock_guard lock(mutex_);
  shown_ = state_.report;
  shown_.is_out_of_reach = !activity.empty() && !connection_->watch->reach().outage().empty();
  shown_.activity = std::move(activity);
}

std::string RemoteAttempt::trouble_text(std::string_view trouble) const {
  if (mirror::tells_of_full_disk(trouble)) {
    return fmt::format("waiting for room on the disk: {}", trouble);
  }
  return fmt::format("no news from '{}', which is asked again: {}", state_.site.name, trouble);
}

void RemoteAttempt::append(const record::EventBody& event) const {
  record::append_event(open_file(attempt_.folder.events(), O_WRONLY | O_CREAT | O_APPEND), event);
}

// For the runner to hear of a cancel, end the job and publish its files.
Seconds RemoteAttempt::time_to_stop() const {
  return attempt_.launch.kill_grace + std::max(interval() * 6, Seconds(10));
}

void RemoteAttempt::request_cancel() {
  // The watch sees to it even while this attempt's thread is busy with a long download.
  connection_->watch->cancel_after(attempt_.launch.marker, time_to_stop());
  const std::lock_guard lock(mutex_);
  cancel_requested_ = is_woken_ = true;
  woken_.notify_one();
}

bool RemoteAttempt::cancel_requested() const {
  const std::lock_guard lock(mutex_);
  return cancel_requested_;
}

void RemoteAttempt::pause(Seconds time) {
  const auto end = deadline_after(time);
  std::unique_lock lock(mutex_);
  while (!std::exchange(is_woken_, false) && SteadyClock::now() < end) {
    woken_.wait_until(lock, std::min(end, deadline_after(Seconds(1))));
    is_woken_ = is_woken_ || (cancel_requested_ && is_abandoned(attempt_.folder));
  }
}

providers::Report RemoteAttempt::report() const {
  const std::lock_guard lock(mutex_);
  return shown_;
}

bool RemoteAttempt::is_over() const {
  const std::lock_guard lock(mutex_);
  return is_over_;
}

}  // namespace jobctl::remote
