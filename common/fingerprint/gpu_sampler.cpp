#include "common/fingerprint/gpu_sampler.hpp"

#include <algorithm>

#include "common/base/json.hpp"
#include "common/fingerprint/libraries.hpp"
#include "common/fingerprint/reading.hpp"

namespace jobctl::fingerprint {
namespace {

// A CUDA context takes more than this, and a card with none shows less.
constexpr int64_t context_memory_mib = 64;

// What the job and the machine show besides nvidia-smi's lists.
struct Circumstances {
  bool device_open = false;
  bool out_of_sight = false;      // we may not look at a process, or it works through a daemon
  bool has_device_files = false;  // so that not having one open means something
  bool shares_pids_with_driver = false;

  bool may_be_using_a_card() const { return device_open || out_of_sight; }
};

struct Holders {
  int own = 0;
  int foreign = 0;  // others' processes that we can see
  int hidden = 0;   // pids that mean nothing here, as in a container
  std::optional<int64_t> own_memory_mib;
};

bool starts_containers(const ProcessState& process) {
  const std::string name = fs::path(process.program).filename();
  return name.starts_with("docker") || name == "podman" || name == "nerdctl";
}

Circumstances read_circumstances(const fs::path& root, const std::vector<ProcessState>& processes) {
  constexpr std::string_view first_pid_namespace = "pid:[4026531836]";  // fixed in the kernel
  Circumstances found{.has_device_files = path_exists(root / "dev/nvidiactl")};
  found.shares_pids_with_driver =
      found.has_device_files && link_target(root / "proc/self/ns/pid") == first_pid_namespace;
  for (const ProcessState& process : processes) {
    const fs::path folder = process.folder / "fd";
    const Strings descriptors = list_folder(folder);
    found.out_of_sight = found.out_of_sight || errno == EACCES || starts_containers(process);
    found.device_open = found.device_open || std::ranges::any_of(descriptors, [&](const auto& fd) {
                          return is_gpu_device(link_target(folder / fd));
                        });
  }
  return found;
}

Holders count_holders(const fs::path& root, const std::string& uuid,
                      const std::vector<GpuProcess>& listed,
                      const std::vector<ProcessState>& processes) {
  Holders holders;
  for (const GpuProcess& holder : listed) {
    if (holder.gpu_uuid != uuid) {
      continue;
    }
    if (std::ranges::count(processes, holder.pid, &ProcessState::pid) > 0) {
      ++holders.own;
      if (holder.memory_mib) {
        holders.own_memory_mib = holders.own_memory_mib.value_or(0) + *holder.memory_mib;
      }
    } else if (path_exists(root / "proc" / std::to_string(holder.pid))) {
      ++holders.foreign;
    } else {
      ++holders.hidden;
    }
  }
  return holders;
}

// Whether the job holds the card now; empty if that cannot be told. An open device alone proves
// nothing: merely asking CUDA whether there is a card opens it.
std::optional<bool> holds_card(const Gpu& card, const Holders& holders, const Circumstances& around,
                               std::optional<int64_t> least_memory_mib) {
  if (holders.own > 0) {
    return true;
  }
  const bool is_empty = holders.foreign + holders.hidden == 0 && card.memory_used_mib &&
                        *card.memory_used_mib < context_memory_mib;
  if (is_empty) {
    return false;
  }
  if (around.out_of_sight) {
    return std::nullopt;
  }
  if (!around.device_open) {
    return around.has_device_files || holders.hidden == 0 ? std::optional(false) : std::nullopt;
  }
  if (around.shares_pids_with_driver && holders.hidden == 0) {
    return false;
  }
  const bool memory_rose =
      least_memory_mib && card.memory_used_mib >= *least_memory_mib + context_memory_mib;
  return memory_rose ? std::optional(true) : std::nullopt;
}

Json describe_card(const Gpu& card, const Holders& holders, std::optional<bool> held) {
  // Unless the job's own processes were recognised or ruled out, they may be among the others.
  const bool others_are_foreign = holders.own > 0 || held == false;
  return {
      {"held", held},
      {"use_percent", card.use_percent},
      {"memory_used_mib", card.memory_used_mib},
      {"job_memory_mib", holders.own_memory_mib},
      {"clock_mhz", card.clock_mhz},
      {"power_watts", card.power_watts},
      {"temperature_celsius", card.temperature_celsius},
      {"throttle_reasons", card.throttle_reasons},
      {"foreign_processes", others_are_foreign ? Json(holders.foreign + holders.hidden) : Json()}};
}

}  // namespace

GpuSampler::GpuSampler(const ObservedJob& job) : root_(job.root), search_path_(job.search_path) {
  for (const std::string& uuid : job.gpus) {
    evidence_.try_emplace(uuid);
  }
}

void GpuSampler::refresh() {
  constexpr int oldest_holders = 10;
  constexpr int longest_pause = 60;
  if (pause_ > 0) {
    --pause_;
    return;
  }
  const GpuAnswer<Gpu> earlier = std::exchange(cards_, query_gpus(search_path_));
  // While no card's memory moves, its processes are the same, which saves the second call.
  const bool is_steady =
      std::ranges::all_of(evidence_, [](const auto& card) { return card.second.held; }) &&
      std::ranges::equal(earlier.items, cards_.items, {}, &Gpu::memory_used_mib,
                         &Gpu::memory_used_mib);
  if (cards_.known() && (!is_steady || !holders_.known() || ++holders_age_ >= oldest_holders)) {
    holders_ = query_gpu_processes(search_path_);
    holders_age_ = 0;
  }
  // On a wedged driver every call waits for the timeout and leaves a process behind.
  const bool failed = !cards_.known() || holders_.timed_out;
  pause_ = failed ? next_pause_ : 0;
  next_pause_ = failed ? std::min(longest_pause, 2 * next_pause_ + 1) : 0;
}

void GpuSampler::Evidence::judge_without_nvidia_smi(bool may_be_using_a_card) {
  seen_idle = seen_idle || !may_be_using_a_card;
  reached_unobserved = may_be_using_a_card;
}

void GpuSampler::look(const std::vector<ProcessState>& processes) {
  if (evidence_.empty() || processes.empty() || has_sampled_) {
    return;
  }
  const Circumstances around = read_circumstances(root_, processes);
  for (auto& [uuid, evidence] : evidence_) {
    evidence.judge_without_nvidia_smi(around.may_be_using_a_card());
  }
}

Json GpuSampler::sample(const std::vector<ProcessState>& processes) {
  Json values = Json::object();
  if (evidence_.empty() || processes.empty()) {
    return values;
  }
  refresh();
  has_sampled_ = true;
  const std::string& failure = cards_.failure;
  std::optional<Circumstances> around;  // costs a system call for each open file
  for (auto& [uuid, evidence] : evidence_) {
    const auto card = std::ranges::find(cards_.items, uuid, &Gpu::uuid);
    if (!failure.empty() || card == cards_.items.end()) {
      values[uuid] = unknown_because(failure.empty() ? "nvidia-smi does not list it" : failure);
      if (!around) {
        around = read_circumstances(root_, processes);
      }
      evidence.judge_without_nvidia_smi(around->may_be_using_a_card());
      evidence.in_doubt = evidence.in_doubt || around->may_be_using_a_card();
      continue;
    }
    const Holders holders = count_holders(root_, uuid, holders_.items, processes);
    if (holders.own == 0 && !around) {
      around = read_circumstances(root_, processes);
    }
    Circumstances seen = around.value_or(Circumstances());
    // Not being on a list that could not be had proves nothing.
    seen.shares_pids_with_driver = seen.shares_pids_with_driver && holders_.known();
    evidence.reached_unobserved = false;
    const auto held = holds_card(*card, holders, seen, evidence.least_memory_mib);
    values[uuid] = describe_card(*card, holders, held);
    evidence.held = evidence.held || held == true;
    evidence.seen_idle = evidence.seen_idle || held == false;
    evidence.seen_idle_with_device_open =
        evidence.seen_idle_with_device_open || (held == false && seen.device_open);
    evidence.in_doubt = evidence.in_doubt || !held;
    if (const auto used = card->memory_used_mib) {
      evidence.least_memory_mib = std::min(*used, evidence.least_memory_mib.value_or(*used));
    }
  }
  return values;
}

std::map<std::string, GpuUsed> GpuSampler::used(bool device_was_mapped) const {
  const bool too_soon_for_cuda = SteadyClock::now() - began_ < Seconds(0.05);
  std::map<std::string, GpuUsed> verdicts;
  for (const auto& [uuid, evidence] : evidence_) {
    // A job that reached for the card after the last sample may well have used it.
    const bool idle = device_was_mapped ? evidence.seen_idle_with_device_open
                                        : evidence.seen_idle || too_soon_for_cuda;
    const bool in_doubt = evidence.in_doubt || evidence.reached_unobserved;
    const GpuUsed unless_held = idle && !in_doubt ? GpuUsed::no : GpuUsed::unknown;
    verdicts[uuid] = evidence.held ? GpuUsed::yes : unless_held;
  }
  return verdicts;
}

}  // namespace jobctl::fingerprint
