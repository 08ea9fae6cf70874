#include "providers/colab/keeper.hpp"

#include <algorithm>
#include <cstdio>
#include <thread>

#include "providers/colab/courier.hpp"
#include "providers/colab/rental.hpp"

namespace jobctl::colab {
namespace {

using protocol::JobStatus;
using protocol::Phase;

// In units of `poll_interval`, so a minute and five by default.
constexpr int longest_pause = 12;
constexpr int longest_pause_without_room = 60;
constexpr int most_failures = 6;
constexpr Seconds longest_life{24 * 3600};  // of any machine at Colab

bool is_of_kind(const std::exception& error, ErrorKind kind) {
  const auto* ours = dynamic_cast<const Error*>(&error);
  return ours != nullptr && ours->kind() == kind;
}

class Keeper {
 public:
  explicit Keeper(Ticket ticket) : ticket_(std::move(ticket)) {}

  void run() {
    if (!standing_.ending) {
      standing_.ending = work();
      publish();
    }
    release();
    standing_.status.phase = standing_.ending->phase;
    standing_.status.message = standing_.ending->message;
    standing_.status.hopeless = standing_.ending->hopeless;
    standing_.status.ended_at = now();
    standing_.trouble.clear();
    publish();
  }

 private:
  JobStatus work() {
    int failures = 0;
    for (pause_ = interval();; wait()) {
      if (auto end = reason_to_give_up()) {
        return *end;
      }
      try {
        const auto end = step();
        failures = idle_failures_ = 0;
        note_trouble("");
        if (end) {
          return *end;
        }
      } catch (const MachineLost&) {
        return lost();
      } catch (const NoRoom& refusal) {
        note_trouble(refusal.what());
        pause_ = std::min(pause_ * 2, longest_pause_without_room * interval());
      } catch (const providers::Outage& outage) {
        if (auto end = end_after(outage)) {
          return *end;
        }
        note_trouble(outage.what());
      } catch (const std::exception& error) {
        const bool hopeless = is_of_kind(error, ErrorKind::bad_input) && !has_started();
        if (hopeless || ++failures == most_failures) {
          return {.phase = Phase::failed, .message = error.what(), .hopeless = hopeless};
        }
        note_trouble(error.what());
      }
    }
  }

  // An outage is waited out. But a transfer that keeps failing while Colab answers is none, and
  // the tries would keep a machine with no job on it billing up to the time limit.
  std::optional<JobStatus> end_after(const providers::Outage& outage) {
    const auto presence = rental_.has_machine() ? rental_.presence() : Rental::Presence::unknown;
    if (presence == Rental::Presence::gone) {
      return lost();
    }
    const bool is_idle = !has_started() || (courier_ && courier_->has_job_ended());
    idle_failures_ = presence == Rental::Presence::listed && is_idle ? idle_failures_ + 1 : 0;
    if (idle_failures_ == 1) {
      idle_since_ = now();
    }
    if (idle_failures_ < most_failures || now() < idle_since_ + settings_.keep_results) {
      return std::nullopt;
    }
    return JobStatus{
        .phase = Phase::failed,
        .message = fmt::format("its files could not be {} its machine: {}",
                               has_started() ? "fetched from" : "copied to", outage.what())};
  }

  std::optional<JobStatus> step() {
    if (!rental_.has_machine()) {
      store_.keys_of(job_);  // a job that cannot start must cost nothing
      has_checked_version_ = has_checked_version_ || !cli_.version().empty();
      rental_.rent();
      pause_ = interval();
    }
    if (!machine_) {
      machine_.emplace(cli_, rental_.name(), ticket_.folder(), deadline());
      courier_.emplace(*machine_, store_, job_, longest_pause * interval());
    }
    if (!has_started()) {
      start_job();
      return std::nullopt;
    }
    const Courier::News news = courier_->fetch(is_asked_to_end(), ticket_.is_cancelled());
    if (news.status.phase == Phase::running) {
      return std::nullopt;
    }
    write_file(ticket_.file("runner.log"), news.log);
    return news.status.phase == Phase::missing ? lost() : news.status;
  }

  void start_job() {
    standing_.status.started_at = rental_.since();
    standing_.status.message = "copying its files to the machine";
    publish();
    if (!is_prepared_) {
      expect_card(machine_->call("prepare", {{"id", job_.id},
                                             {"seconds_left", deadline() - now()},
                                             {"patience", settings_.keep_results}}));
      is_prepared_ = true;
    }
    courier_->deliver([&] {
      if (reason_to_give_up()) {
        throw providers::Outage("it has been cancelled");
      }
    });
    standing_.status.phase = Phase::running;
    standing_.status.message.clear();
    publish();
  }

  void expect_card(const Strings& cards) const {
    // G4 is the name of a machine type, not of its card.
    const std::string wanted = hardware_.name == "G4" ? "" : hardware_.name;
    const std::string found = join(cards, ", ");
    if (hardware_.is_gpu() && (cards.empty() || !contains(found, wanted))) {
      throw bad_input("the job asked for Colab's {}, and its machine has {}", hardware_.name,
                      cards.empty() ? "no GPU" : found);
    }
  }

  std::optional<JobStatus> reason_to_give_up() const {
    if (rental_.has_machine() && now() >= deadline()) {
      return JobStatus{.phase = Phase::timed_out};
    }
    // A job that runs is ended by its runner, which saves its files, as long as it can be reached.
    const bool is_reachable = standing_.trouble.empty() && ticket_.exists();
    if (has_started() ? ticket_.is_cancelled() && !is_reachable
                      : ticket_.is_cancelled() || is_asked_to_end()) {
      return JobStatus{.phase = Phase::cancelled};
    }
    return std::nullopt;
  }

  JobStatus lost() const {
    return now() >= deadline()
               ? JobStatus{.phase = Phase::timed_out}
               : JobStatus{.phase = Phase::preempted, .message = "its machine is gone"};
  }

  // Short at first, so that a job which fails at once is not paid for long.
  void wait() {
    const auto end =
        deadline_after(rental_.has_machine() ? std::min(pause_, deadline() - now()) : pause_);
    pause_ = std::max(pause_, std::min(pause_ * 1.5, longest_pause * interval()));
    while (SteadyClock::now() < end) {
      const int requests = (is_asked_to_end() ? 1 : 0) + (ticket_.is_cancelled() ? 1 : 0);
      if (std::exchange(requests_seen_, requests) != requests) {
        pause_ = interval();
        return;
      }
      std::this_thread::sleep_for(std::min(interval() / 4, Seconds(0.5)));
    }
  }

  // While Colab is out of reach it goes on, until the machine cannot be alive any more.
  void release() {
    const bool is_wanted = ticket_.exists();
    int failures = 0;
    for (int tries = 1;; ++tries) {
      try {
        rental_.release();
        standing_.doubt = rental_.doubt();
        return;
      } catch (const std::exception& error) {
        failures += !is_wanted || is_of_kind(error, ErrorKind::failed) ? 1 : 0;
        if (failures == most_failures || now() > rental_.since() + longest_life) {
          standing_.doubt = fmt::format(
              "its machine may still bill: {}; end it under Runtime > Manage sessions in Colab",
              error.what());
          return;
        }
        note_trouble(fmt::format("its machine is not released yet: {}", error.what()));
      }
      std::this_thread::sleep_for(std::min(tries, longest_pause) * interval());
    }
  }

  void note_trouble(const std::string& trouble) {
    if (std::exchange(standing_.trouble, trouble) != trouble) {
      if (!trouble.empty()) {
        std::fprintf(stderr, "%s %s\n", format_local_time(now()).c_str(), trouble.c_str());
      }
      publish();
    }
  }

  // A full disk must not keep the machine from being released.
  void publish() const {
    try {
      ticket_.publish(standing_);
    } catch (const Error& error) {
      std::fprintf(stderr, "%s\n", error.what());
    }
  }

  Seconds interval() const { return settings_.poll_interval; }
  Timestamp deadline() const { return rental_.since() + job_.time_limit.value_or(longest_life); }
  bool has_started() const { return standing_.status.phase == Phase::running; }
  bool is_asked_to_end() const {
    return fs::exists(store_.path_of(mirror::AttemptKeys(job_.id).cancel_request()));
  }

  Ticket ticket_;
  Settings settings_ = read_settings(ticket_.hello());
  protocol::Job job_ = ticket_.job();
  Hardware hardware_ = choose_hardware(settings_, job_.needs);
  Standing standing_ = ticket_.standing();
  LocalStore store_{settings_.state_folder};
  Cli cli_{settings_.auth, ticket_.file("sessions.json")};
  Rental rental_{cli_, ticket_, hardware_, interval()};
  std::optional<Machine> machine_;
  std::optional<Courier> courier_;
  Seconds pause_{};
  int idle_failures_ = 0;  // in a row
  Timestamp idle_since_;
  int requests_seen_ = 0;
  bool has_checked_version_ = false;
  bool is_prepared_ = false;
};

}  // namespace

int keep_machine(const Ticket& ticket) try {
  Keeper(ticket).run();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "jobctl-provider-colab: %s\n", error.what());
  return 1;
}

}  // namespace jobctl::colab
