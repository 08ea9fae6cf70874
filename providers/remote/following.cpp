// A remote attempt from its launch to its verdict.

#include <fcntl.h>

#include "common/mirror/full_disk.hpp"
#include "providers/remote/backoff.hpp"
#include "providers/remote/remote_attempt.hpp"
#include "providers/remote/verdict.hpp"

namespace jobctl::remote {
namespace {

// A service may list a new job late.
constexpr int polls_until_missing = 4;
// A runner may start before its job is said to run, but a job can also wait for days.
constexpr int polls_between_looks_while_waiting = 6;

bool has_ended(const Sighting& sighting) {
  return sighting.times_missing >= polls_until_missing ||
         (sighting.status && is_final(sighting.status->phase));
}

bool has_been_heard(const mirror::News& news) {
  return std::ranges::any_of(news.nodes, [](const auto& node) { return node.starts > 0; });
}

std::string activity_of(const Sighting& sighting, const mirror::News& news) {
  if (!news.nodes.empty() && news.nodes.front().is_final) {
    return "waiting for its machine to be released";
  }
  if (sighting.status && sighting.status->phase == protocol::Phase::running) {
    return "";
  }
  const std::string message = sighting.status ? sighting.status->message : "";
  return "waiting for a machine" + (message.empty() ? "" : ": " + message);
}

}  // namespace

void RemoteAttempt::follow() {
  JobWatch& watch = *connection_->watch;
  watch.add(job_name(), shell());
  mirror::Collector collector(*this, keys_, attempt_.folder, attempt_.needs.nodes);
  Backoff backoff(interval());
  Sighting sighting;
  for (int round = 1; !has_ended(sighting = watch.sighting(state_.job.id)); ++round) {
    if (is_abandoned(attempt_.folder)) {
      throw Stopped();
    }
    start_over_if_folder_is_gone();
    take_in(sighting, collector.news());
    Seconds wait = interval();
    std::string trouble = sighting.trouble;
    try {
      if (cancel_requested()) {
        const bool may_run = state_.was_running || has_been_heard(collector.news());
        watch.cancel_after(state_.job.id, may_run ? time_to_stop() : Seconds(0));
        pass_on_cancel();
      }
      if (state_.was_running || has_been_heard(collector.news()) ||
          round % polls_between_looks_while_waiting == 0) {
        collect(collector, false);
      }
      backoff.reset();
    } catch (const std::exception& error) {
      trouble = error.what();
      wait = std::max(wait, backoff.after(error));
    }
    save(trouble.empty() ? activity_of(sighting, collector.news()) : trouble_text(trouble));
    pause(wait);
  }
  start_over_if_folder_is_gone();
  take_in(sighting, collector.news());
  const protocol::JobStatus last_word =
      sighting.times_missing > 0
          ? protocol::JobStatus{.phase = protocol::Phase::missing, .message = sighting.why_missing}
          : *sighting.status;
  save("fetching its files");
  collect_last_files(collector);
  const mirror::News& news = collector.news();
  const record::Ended verdict = judge(state_, news, last_word, cancel_requested());
  if (last_word.phase != protocol::Phase::missing && !news.nodes.front().result &&
      verdict.outcome != record::Outcome::cancelled) {
    append_service_log();
  }
  if (state_.report.billed_from && !state_.report.billed_until) {
    state_.report.billed_until = news.nodes.front().result ? news.nodes.front().ended_at : now();
  }
  state_.verdict = verdict;
  save("tidying up");
}

// A new collector fetches again all that the store still holds.
void RemoteAttempt::start_over_if_folder_is_gone() {
  if (std::exchange(folder_was_gone_, false) || !has_state(attempt_.folder)) {
    saved_state_.clear();
    save("fetching its files again");
    throw Stopped();
  }
}

void RemoteAttempt::take_in(const Sighting& sighting, const mirror::News& news) {
  state_.ended_by_us = state_.ended_by_us || sighting.cancel_sent;
  if (!sighting.status) {
    return;
  }
  const protocol::JobStatus& status = *sighting.status;
  providers::Report& report = state_.report;
  report.job = status.handle.empty() ? report.job : status.handle;
  report.url = status.url.empty() ? report.url : status.url;
  if (status.started_at) {
    report.billed_from = status.started_at;
  }
  report.billed_until = is_final(status.phase) ? status.ended_at : std::nullopt;
  if (status.phase == protocol::Phase::running) {
    state_.was_running = true;
    report.billed_from = report.billed_from.value_or(now());
  } else if (status.phase == protocol::Phase::waiting && state_.was_running) {
    // A service's states come in no fixed order, and only a runner proves that it had a machine.
    state_.was_running = has_been_heard(news);
    state_.was_requeued = state_.was_running && attempt_.needs.spot;
  }
  // Another of the job's providers may have a machine sooner.
  if (state_.was_requeued) {
    connection_->watch->cancel_after(state_.job.id, Seconds(0));
  }
}

void RemoteAttempt::take_in(const mirror::News& news) {
  state_.report.saved_checkpoint = news.saved_checkpoint;
  for (size_t rank = 0; rank < news.nodes.size(); ++rank) {
    const mirror::NodeNews& node = news.nodes[rank];
    state_.report.restarts = std::max(state_.report.restarts, node.starts - 1);
    // The attempt's fate is sealed, so a machine that hangs on must not go on billing.
    if (node.is_final && node.result &&
        (rank == 0 || node.result->outcome != record::Outcome::succeeded)) {
      connection_->watch->cancel_after(state_.job.id, 2 * time_to_stop());
    }
  }
}

void RemoteAttempt::collect(mirror::Collector& collector, bool is_last) {
  auto next_look = deadline_after(interval());
  collector.collect_streams(is_last);
  take_in(collector.news());
  collector.collect_files([&] {
    if (!is_last && SteadyClock::now() >= next_look) {
      if (cancel_requested()) {
        pass_on_cancel();
      }
      collector.collect_streams(false);
      next_look = deadline_after(interval());
    }
  });
  take_in(collector.news());
}

void RemoteAttempt::pass_on_cancel() {
  if (!cancel_staged_) {
    plugin()->stage_bytes(keys_.cancel_request(), "cancel\n");
    cancel_staged_ = true;
  }
}

// Faults here are thrown, and the step is repeated: the store's copy goes only once ours is whole.
void RemoteAttempt::collect_last_files(mirror::Collector& collector) {
  // A mount may still be sending the last files of a job that has just ended.
  constexpr int looks_for_result = 2;
  constexpr int most_refusals = 5;
  try {
    for (int look = 0; look < looks_for_result && !collector.news().nodes.front().is_final;
         ++look) {
      if (look > 0 && has_been_heard(collector.news())) {
        pause(interval());
      }
      collector.collect_streams(false);
    }
    collect(collector, true);
  } catch (const Error& error) {  // an outage is waited for, however long it is
    // So are room here and a new sign-in, without which this poll is refused too.
    plugin()->poll({job_name()});
    if (mirror::tells_of_full_disk(error.what()) || ++refused_collections_ < most_refusals) {
      throw;
    }
    state_.keeps_objects = true;
    append(record::Warned{
        "not-fetched",
        fmt::format("some of its files could not be fetched, and stay in the store of '{}' under "
                    "{}: {}",
                    state_.site.name, keys_.prefix(), error.what())});
  }
}

void RemoteAttempt::append_service_log() {
  try {
    if (const std::string text = plugin()->service_log(job_name()); !trim(text).empty()) {
      // Not in the log, whose lines it may repeat, which would then count as metrics twice.
      write_file(attempt_.folder.path() / "service.log", text);
      const auto lines = split(trim(text), '\n');
      Strings last;
      for (size_t i = lines.size() - std::min<size_t>(lines.size(), 3); i < lines.size(); ++i) {
        last.emplace_back(lines[i].substr(0, 200));
      }
      append(record::Warned{
          "service-log",
          fmt::format("the provider's log ends with: {} (more in {})", join(last, " | "),
                      (attempt_.folder.path() / "service.log").native())});
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the verb is optional
  }
}

}  // namespace jobctl::remote
