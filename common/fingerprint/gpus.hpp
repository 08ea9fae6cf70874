#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/process.hpp"
#include "common/base/text.hpp"
#include "common/base/time.hpp"

// The one reader of nvidia-smi. A call takes about 30 ms, and up to its timeout on a wedged driver.
namespace jobctl::fingerprint {

// What the card or its driver does not report is empty.
struct Gpu {
  int index = 0;
  std::string uuid;
  std::string name;
  std::string bus_id;
  std::string driver;
  std::string compute_capability;  // "9.0"
  bool mig = false;
  std::optional<int64_t> memory_total_mib;
  std::optional<int64_t> memory_used_mib;
  std::optional<double> use_percent;
  std::optional<double> clock_mhz;
  std::optional<double> max_clock_mhz;
  std::optional<double> power_watts;
  std::optional<double> power_limit_watts;
  std::optional<double> temperature_celsius;
  Strings throttle_reasons;  // such as "sw_power_cap" and "hw_thermal"; being idle is not one
};

// Inside a container the pid may be the host's, or the process may not be listed at all.
struct GpuProcess {
  pid_t pid = 0;
  std::string gpu_uuid;
  std::optional<int64_t> memory_mib;
};

// Without nvidia-smi, or when it finds no device, the answer is known and has no items.
template <typename Item>
struct GpuAnswer {
  std::vector<Item> items;
  std::string failure;  // why there is no answer: nvidia-smi failed, hung or printed nonsense
  bool timed_out = false;

  bool known() const { return failure.empty(); }
};

constexpr Seconds nvidia_smi_timeout{10};

// `search_path` is a value of PATH. Neither throws.
GpuAnswer<Gpu> query_gpus(std::string_view search_path, Seconds timeout = nvidia_smi_timeout);
GpuAnswer<GpuProcess> query_gpu_processes(std::string_view search_path,
                                          Seconds timeout = nvidia_smi_timeout);

// Runs some machine's nvidia-smi with these arguments. Empty if it has none.
using RunSmi = std::function<std::optional<Captured>(const Strings& arguments)>;
// What `run` throws becomes the answer's failure.
GpuAnswer<Gpu> query_gpus_with(const RunSmi& run);
GpuAnswer<GpuProcess> query_gpu_processes_with(const RunSmi& run);

}  // namespace jobctl::fingerprint
