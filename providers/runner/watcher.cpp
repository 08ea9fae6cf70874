#include "providers/runner/watcher.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "common/base/json_values.hpp"
#include "common/base/units.hpp"
#include "common/fingerprint/sections.hpp"
#include "providers/runner/process_tree.hpp"

namespace jobctl::runner {
namespace {

constexpr Seconds first_look{0.01};
// Before this the job is still loading libraries, and each look would find others.
constexpr Seconds settling_time{0.2};
constexpr Seconds first_gpu_check{0.05};
constexpr Seconds first_sample{1};
constexpr Seconds gpu_patience{120};

Seconds sample_interval(Seconds age) {
  return std::clamp(age / 30, Seconds(2), Seconds(60));
}

// While a card has not been seen in use, so that a short use is not missed.
Seconds gpu_check_interval(Seconds age) {
  return age < gpu_patience ? std::max(age / 10, Seconds(0.2)) : sample_interval(age);
}

record::Fingerprinted gpus_event(Json section) {
  return {Json{{"gpus", std::move(section)}}};
}

}  // namespace

Watcher::Watcher(fingerprint::ObservedJob job, JobPlaces places, VariableRecord variables,
                 EventLog& events)
    : job_(std::move(job)),
      places_(std::move(places)),
      variables_(std::move(variables)),
      events_(events),
      observer_(job_) {}

void Watcher::start(pid_t keeper) {
  if (!job_.gpus.empty()) {
    asking_for_gpus_.emplace([this] {
      events_.append(gpus_event(fingerprint::gpus_section(job_.gpus, job_.search_path)));
    });
  }
  watching_.emplace([this, keeper] {
    record_host();
    variables_.record_start();
    watch(keeper);
    record_changes();
    note_findings();
  });
}

void Watcher::record_host() {
  Json sections = fingerprint::host_sections();
  if (job_.gpus.empty()) {
    sections["gpus"] = job_.gpus_unknown.empty() ? fingerprint::gpus_section({}, "")
                                                 : Json{{"unknown", job_.gpus_unknown}};
  }
  events_.append(record::Fingerprinted{std::move(sections)});
}

void Watcher::watch(pid_t keeper) {
  const int job_ended = job_running_.read_end.get();
  Descendants processes = Descendants::of_new_job(keeper);
  Seconds next_sample = first_sample;
  Seconds next_query = job_.gpus.empty() ? first_sample : first_gpu_check;
  for (Seconds pause = first_look; !wait_for_input({job_ended}, deadline_after(pause));) {
    const Seconds now = age();
    const std::vector<pid_t> pids = processes.living_pids();
    undeclared_.look(pids);
    if (uses_hydra_) {
      hydra_.look(pids);
    }
    // A sample would hang like the first call of nvidia-smi, and leave the job unobserved.
    if (now < next_query || (asking_for_gpus_ && !has_input(asking_for_gpus_->fd()))) {
      observer_.look(pids);
    } else {
      Json values = observer_.sample(pids);
      if (now >= next_sample) {
        events_.append(record::Sampled{std::move(values)});
        next_sample = now + sample_interval(now);
      }
      next_query =
          note_findings() ? next_sample : std::min(next_sample, age() + gpu_check_interval(now));
      if (now >= gpu_patience) {
        judge_gpus(fmt::format("in {}", format_duration(gpu_patience)));
      }
    }
    if (now >= settling_time) {
      record_changes();
    }
    pause = std::min(now / 2, std::max(next_query - age(), Seconds(0.05)));
  }
}

void Watcher::add_if_changed(Json& sections, const char* name, Json section) {
  if (section != recorded_[name]) {
    sections[name] = recorded_[name] = std::move(section);
  }
}

void Watcher::record_changes() {
  if (const Environment* variables = observer_.python_variables()) {
    variables_.record(*variables);
  }
  Json sections = observer_.changed_sections();
  if (const Json& imported = member(sections, "imported"); !imported.is_null()) {
    uses_hydra_ = std::ranges::count(imported, "hydra-core") > 0;
  }
  if (uses_hydra_) {
    add_if_changed(sections, "config", hydra_.while_running());
  }
  if (!undeclared_.empty() && !sections.empty()) {  // they must not wait for slow storage
    events_.append(record::Fingerprinted{std::exchange(sections, Json::object())});
  }
  const std::string earlier_warning = undeclared_data_warning(recorded_["undeclared_data"]);
  add_if_changed(sections, "undeclared_data", undeclared_.section());
  if (const std::string warning = undeclared_data_warning(recorded_["undeclared_data"]);
      warning != earlier_warning) {
    events_.warn("data-undeclared", warning);
  }
  if (!sections.empty()) {
    events_.append(record::Fingerprinted{std::move(sections)});
  }
}

bool Watcher::note_findings() {
  Json usage = observer_.usage();
  auto used = observer_.gpus_used();
  const std::scoped_lock lock(mutex_);
  usage_ = std::move(usage);
  gpus_used_ = std::move(used);
  return std::ranges::all_of(
      gpus_used_, [](const auto& card) { return card.second == fingerprint::GpuUsed::yes; });
}

void Watcher::judge_gpus(std::string_view when) {
  const std::scoped_lock lock(mutex_);
  Strings unused;
  for (const auto& [uuid, used] : gpus_used_) {
    if (used == fingerprint::GpuUsed::no) {
      unused.push_back(uuid);
    }
  }
  std::string warning;
  if (!unused.empty()) {
    warning = fmt::format(
        "{} {}; check the job's device setting and that its libraries are built for "
        "CUDA, or ask for fewer GPUs ({})",
        unused.size() == 1 ? "an assigned GPU was not used" : "assigned GPUs were not used", when,
        some_of(unused));
  }
  if (warning != std::exchange(gpu_warning_, warning)) {
    events_.warn("gpu-unused", warning);
  }
}

bool Watcher::finish(Seconds patience, bool job_failed) {
  job_running_.write_end.close();
  const auto deadline = deadline_after(patience);
  const bool watched = !watching_ || watching_->is_done_by(deadline);
  const bool answered = !asking_for_gpus_ || asking_for_gpus_->is_done_by(deadline);
  if (!answered) {
    events_.append(gpus_event({{"unknown", "nvidia-smi had not answered when the job ended"}}));
  }
  // Of a job that crashed at its start, that is not the news.
  if (!job_failed || age() >= gpu_patience) {
    judge_gpus("by the job");
  }
  return watched && answered;
}

void Watcher::record_configuration() {
  Json sections = Json::object();
  add_if_changed(sections, "config", hydra_.at_end(uses_hydra_));
  if (!sections.empty()) {
    events_.append(record::Fingerprinted{std::move(sections)});
  }
}

Json Watcher::usage() {
  const std::scoped_lock lock(mutex_);
  return usage_;
}

}  // namespace jobctl::runner
