#include <algorithm>

#include <fmt/core.h>

#include "common/base/units.hpp"
#include "scheduler/explain/clues.hpp"
#include "scheduler/explain/rules.hpp"
#include "scheduler/explain/setup.hpp"
#include "scheduler/explain/words.hpp"

namespace jobctl::explain {
namespace {

constexpr std::string_view cores_advice =
    "Ask for more cores (`--cpus`), or start no more threads and loader processes than there are.";

double mean_of(const RunFacts* run, const char* figure) {
  return run == nullptr ? 0 : number_at(run->usage, {figure, "mean"}).value_or(0);
}

// Threads for each core that the run could use; 0 if that is not known.
double crowding_of(const RunFacts* run) {
  const auto threads = run == nullptr ? std::nullopt : threads_of(*run);
  const auto cores = threads ? cores_of(*run) : std::nullopt;
  return threads && cores && cores->value > 0 ? threads->value / cores->value : 0;
}

// "train on nfs4"
Strings remote_inputs(const RunFacts* run) {
  Strings inputs;
  if (run == nullptr) {
    return inputs;
  }
  for (const char* section : {"data", "undeclared_data"}) {
    for (const auto& [name, input] : run->section(section).items()) {
      if (const std::string type = text_at(input, {"filesystem"});
          starts_with_listed(type, "nfs fuse cifs smb 9p lustre gpfs ceph beegfs afs drvfs")) {
        inputs.push_back(fmt::format("{} on {}", name, type));
      }
    }
  }
  return inputs;
}

// The share of a step that the script says it waits for data.
double share_waiting_for_data(const RunFacts* run) {
  const auto last = [&](std::initializer_list<const char*> names) {
    const auto* name =
        std::ranges::find_if(names, [&](const char* n) { return run->last_values.contains(n); });
    return name == names.end() ? 0 : run->last_values.at(*name);
  };
  const double step = run == nullptr ? 0 : last({"time", "Time", "batch_time", "step_time"});
  return step > 0 ? last({"data_time", "Data"}) / step : 0;
}

}  // namespace

Suspicion cores_differ(const Pair& pair) {
  const RunFacts* slow = pair.slower();
  if (slow == nullptr) {
    return std::nullopt;
  }
  const RunFacts& fast = pair.other_than(*slow);
  const auto few = cores_of(*slow);
  const auto many = cores_of(fast);
  if (!few || !many || few->value >= many->value) {
    return std::nullopt;
  }
  Suspect suspect{.cause = "cpu-quota",
                  .on_speed = weight::open,
                  .summary = fmt::format("{} had fewer cores: {}, against {}.", slow->label,
                                         few->value, many->value),
                  .evidence = {fmt::format("{}'s count is by {}, and {}'s by {}", slow->label,
                                           few->source, fast.label, many->source)},
                  .advice = std::string(cores_advice)};
  if (const auto busy = busy_cores(fast)) {
    const bool was_full = busy_cores(*slow) > 0.8 * few->value;
    const double if_not_needed = was_full ? weight::open : weight::weak;
    suspect.on_speed = *busy > 1.1 * few->value ? weight::strong : if_not_needed;
    suspect.evidence.push_back(fmt::format("{} kept {:.1f} cores busy", fast.label, *busy));
  }
  return suspect;
}

Suspicion cores_are_short(const Subject& subject) {
  const RunFacts& run = subject.run;
  Clues clues;
  if (const double share = mean_of(&run, "cpu_throttled");
      share >= 0.25 && mean_of(subject.other, "cpu_throttled") < share / 4) {
    clues.add("", fmt::format("it hit its cgroup's quota in {} of the periods", percent(share)), 0,
              weight::strong);
  }
  if (const double crowding = crowding_of(&run);
      crowding >= 2 && crowding_of(subject.other) <= crowding / 2) {
    const Counted threads = threads_of(run).value_or(Counted());
    const Counted cores = cores_of(run).value_or(Counted());
    // A variable asks for threads, but the job may start none.
    const bool has_them = number_at(run.usage, {"threads", "max"}) >= threads.value;
    clues.add("",
              fmt::format("it has {} threads ({}) for {} ({})", threads.value, threads.source,
                          cores.value, cores.source),
              0, has_them ? weight::good : weight::weak);
  }
  if (const auto line = subject.own_line({"suggested max number of worker in current system is",
                                          "blas_thread_init: pthread_create failed"})) {
    clues.add("", subject.quote(*line), 0, weight::fair);
  }
  // These are common in healthy runs too.
  if (const auto line = subject.own_line(
          {"setting omp_num_threads environment variable for each process",
           "does not have many workers", "too many dataloader workers:", "kmp_affinity"});
      line && subject.other != nullptr) {
    clues.add("", subject.quote(*line), 0, weight::weak);
  }
  return clues.accuse("cpu-quota",
                      fmt::format("{} is short of cores: {}.", run.label, clues.lead()),
                      std::string(cores_advice));
}

Suspicion storage_is_slow(const Subject& subject) {
  const RunFacts& run = subject.run;
  Clues clues;
  // The machine's I/O wait alone may be another job's.
  const double blocked = mean_of(&run, "waiting_for_disk");
  const bool is_idle = busy_cores(run).value_or(1) < 0.5;
  if (blocked >= 0.3 && mean_of(subject.other, "waiting_for_disk") < blocked / 4 &&
      run.duration.value_or(0) >= 3) {
    clues.add(
        "",
        fmt::format("{:.1f} of its processes waited for a disk on average, the machine spent {} in "
                    "I/O wait, and it read {} a second",
                    blocked, percent(mean_of(&run, "io_wait")),
                    format_size(static_cast<uint64_t>(mean_of(&run, "read_bytes_per_second")))),
        0, is_idle ? weight::strong : weight::open);
  }
  if (const double share = share_waiting_for_data(&run);
      share >= 0.4 && share <= 1 && share_waiting_for_data(subject.other) < share / 2) {
    clues.add("",
              fmt::format("by its own metrics it waits for data {} of each step", percent(share)),
              0, weight::fair);
  }
  if (const auto line = subject.own_line({"slow image access detected", "stale file handle"})) {
    clues.add("", subject.quote(*line), 0, weight::fair);
  }
  if (const Strings inputs = remote_inputs(&run);
      !inputs.empty() && remote_inputs(subject.other).empty() &&
      (subject.other != nullptr || is_idle || !clues.empty())) {
    clues.add(
        "",
        fmt::format("it reads {}{}", listing(inputs), is_idle ? ", with its CPU mostly idle" : ""),
        0, is_idle && subject.other != nullptr ? weight::good : weight::open);
  }
  if (subject.other != nullptr && run.probe && subject.other->probe) {
    const double own = run.probe->disk_mb_per_s.value_or(0);
    if (const double theirs = subject.other->probe->disk_mb_per_s.value_or(0);
        own > 0 && own < theirs / 3) {
      clues.add(
          "",
          fmt::format("its disk was probed at {:.0f} MB/s, and the other's at {:.0f}", own, theirs),
          0, is_idle ? weight::open : weight::faint);
    }
  }
  return clues.accuse("slow-storage",
                      fmt::format("{} waits for its data: {}.", run.label, clues.lead()),
                      "Copy the data to a local disk first, or pack it into a few large files.");
}

Suspicion shared_memory_is_short(const Subject& subject) {
  constexpr double small = 64 << 20;
  const RunFacts& run = subject.run;
  const auto size_of = [](const RunFacts& which) {
    return number_at(which.section("memory"), {"shm_bytes"});
  };
  const bool is_small = size_of(run).value_or(2 * small) <= small;
  Clues clues;
  auto line = subject.own_line(
      {"insufficient shared memory (shm)", "unexpected bus error encountered in worker",
       "is killed by signal: bus error", "workers are out of shared memory"});
  if (!line && is_small && run.log.line_with({"/dev/shm", "/torch_"})) {
    line = subject.own_line({"no space left on device"});
  }
  if (line) {
    clues.add("", subject.quote(*line), weight::proven);
  }
  const bool has_loader = subject.other != nullptr &&
                          param_among(*subject.other, "num_workers workers") &&
                          !param_among(run, "num_workers workers");
  if (is_small && (line || (has_loader && size_of(*subject.other) > small))) {
    clues.add("",
              fmt::format("its /dev/shm has {}",
                          format_size(static_cast<uint64_t>(size_of(run).value_or(0)))),
              line ? weight::open : 0, line ? 0 : weight::open);
  }
  Suspicion found = clues.accuse(
      "shm", fmt::format("{} has too little shared memory for a data loader's workers.", run.label),
      "Enlarge /dev/shm (`--shm-size` or `--ipc=host` in Docker). num_workers=0 avoids it, but is "
      "slow.");
  if (found) {
    found->is_fault = line.has_value();
  }
  return found;
}

}  // namespace jobctl::explain
