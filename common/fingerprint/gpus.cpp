#include "common/fingerprint/gpus.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "common/base/error.hpp"
#include "common/base/process.hpp"
#include "common/base/units.hpp"

namespace jobctl::fingerprint {
namespace {

constexpr std::string_view throttle_field = "clocks_throttle_reasons.active";
constexpr std::string_view renamed_throttle_field = "clocks_event_reasons.active";

using SmiRow = StringMap;  // field -> value; what is not available is left out

// The first field is a number, which tells a row from a warning.
std::optional<SmiRow> parse_smi_row(std::string_view line, const Strings& fields) {
  const auto columns = split(line, ',');
  if (columns.size() < fields.size()) {
    return std::nullopt;
  }
  SmiRow row;
  auto column = columns.begin();
  for (const std::string& field : fields) {
    const std::string_view value = trim(*column++);
    if (!value.starts_with('[') && value != "N/A") {
      row[field] = value;
    } else if (&field == &fields.front()) {
      row[field] = "0";
    }
  }
  return parse_integer(value_of(row, fields.front())) ? std::optional(row) : std::nullopt;
}

// Takes the field that the driver does not know out of the query. False if there is none.
bool drop_rejected_field(Strings& fields, std::string_view complaint) {
  const auto rejected = std::find_if(fields.begin() + 1, fields.end(), [&](const auto& field) {
    return contains(complaint, fmt::format("\"{}\" is not a valid field", field));
  });
  if (rejected == fields.end()) {
    return false;
  }
  if (*rejected == throttle_field) {
    *rejected = renamed_throttle_field;
  } else {
    fields.erase(rejected);
  }
  return true;
}

GpuAnswer<SmiRow> read_smi_output(const Captured& result, const Strings& fields) {
  const std::string all_output = result.output + result.errors;
  const std::string_view message = trim(all_output);
  const std::string_view first_line = message.substr(0, message.find('\n')).substr(0, 200);
  if (contains(message, "No devices were found") || contains(message, "No running")) {
    return {};
  }
  GpuAnswer<SmiRow> answer;
  for (const std::string_view line : split(result.output, '\n')) {
    if (auto row = parse_smi_row(line, fields)) {
      answer.items.push_back(std::move(*row));
    }
  }
  // One dead or damaged card fails the call, but the others' rows are still right.
  if (answer.items.empty() && result.status != 0) {
    answer.failure = fmt::format("nvidia-smi failed with status {}: {}", result.status, first_line);
  } else if (answer.items.empty() && !trim(result.output).empty() &&
             !message.starts_with("WARNING")) {
    answer.failure = fmt::format("nvidia-smi printed no table but: {}", first_line);
  }
  return answer;
}

struct SmiTimeout : std::runtime_error {
  using std::runtime_error::runtime_error;
};

std::optional<Captured> run_own_smi(Strings arguments, std::string_view search_path,
                                    Seconds timeout) {
  auto program = find_program("nvidia-smi", search_path);
  if (!program) {
    program = find_program("nvidia-smi", "/usr/lib/wsl/lib");
  }
  if (!program) {
    return std::nullopt;
  }
  arguments.insert(arguments.begin(), *program);
  Captured result = run_and_capture({.argv = std::move(arguments)}, timeout);
  if (result.timed_out) {
    throw SmiTimeout("nvidia-smi did not answer within " + format_duration(timeout));
  }
  return result;
}

GpuAnswer<SmiRow> ask_smi(std::string_view query, Strings fields, const RunSmi& run) try {
  while (const auto result = run({fmt::format("--query-{}={}", query, join(fields, ",")),
                                  "--format=csv,noheader,nounits"})) {
    if (result->status == 0 || !drop_rejected_field(fields, result->output + result->errors)) {
      return read_smi_output(*result, fields);
    }
  }
  return {};
} catch (const SmiTimeout& timeout) {
  return {.failure = timeout.what(), .timed_out = true};
} catch (const std::exception& error) {
  return {.failure = error.what()};
}

Strings decode_throttle_reasons(std::string_view hexadecimal) {
  // NVML's bits, from the second on; the first says that the card is idle.
  constexpr std::array names{"application_clocks", "sw_power_cap",  "hw_slowdown",
                             "sync_boost",         "sw_thermal",    "hw_thermal",
                             "hw_power_brake",     "display_clocks"};
  uint64_t bits = 0;
  if (hexadecimal.starts_with("0x")) {
    std::from_chars(hexadecimal.data() + 2, hexadecimal.data() + hexadecimal.size(), bits, 16);
  }
  Strings reasons;
  for (const char* name : names) {
    bits >>= 1U;
    if ((bits & 1U) != 0) {
      reasons.emplace_back(name);
    }
  }
  return reasons;
}

Gpu card_from_row(const SmiRow& row) {
  const auto number = [&](std::string_view field) { return parse_double(value_of(row, field)); };
  return {.index = static_cast<int>(*number("index")),
          .uuid = value_of(row, "uuid"),
          .name = value_of(row, "name"),
          .bus_id = value_of(row, "pci.bus_id"),
          .driver = value_of(row, "driver_version"),
          .compute_capability = value_of(row, "compute_cap"),
          .mig = value_of(row, "mig.mode.current") == "Enabled",
          .memory_total_mib = parse_integer(value_of(row, "memory.total")),
          .memory_used_mib = parse_integer(value_of(row, "memory.used")),
          .use_percent = number("utilization.gpu"),
          .clock_mhz = number("clocks.sm"),
          .max_clock_mhz = number("clocks.max.sm"),
          .power_watts = number("power.draw"),
          .power_limit_watts = number("power.limit"),
          .temperature_celsius = number("temperature.gpu"),
          .throttle_reasons = decode_throttle_reasons(value_of(row, throttle_field) +
                                                      value_of(row, renamed_throttle_field))};
}

}  // namespace

GpuAnswer<Gpu> query_gpus(std::string_view search_path, Seconds timeout) {
  return query_gpus_with(
      [&](const Strings& words) { return run_own_smi(words, search_path, timeout); });
}

GpuAnswer<GpuProcess> query_gpu_processes(std::string_view search_path, Seconds timeout) {
  return query_gpu_processes_with(
      [&](const Strings& words) { return run_own_smi(words, search_path, timeout); });
}

GpuAnswer<Gpu> query_gpus_with(const RunSmi& run) {
  const auto rows = ask_smi(
      "gpu",
      {"index", "uuid", "name", "pci.bus_id", "memory.total", "memory.used", "driver_version",
       "compute_cap", "utilization.gpu", "clocks.sm", "clocks.max.sm", "power.draw", "power.limit",
       "temperature.gpu", std::string(throttle_field), "mig.mode.current"},
      run);
  GpuAnswer<Gpu> answer{.failure = rows.failure, .timed_out = rows.timed_out};
  for (const SmiRow& row : rows.items) {
    if (!value_of(row, "uuid").empty()) {  // without one it cannot be assigned
      answer.items.push_back(card_from_row(row));
    }
  }
  return answer;
}

GpuAnswer<GpuProcess> query_gpu_processes_with(const RunSmi& run) {
  const auto rows = ask_smi("compute-apps", {"pid", "gpu_uuid", "used_memory"}, run);
  GpuAnswer<GpuProcess> answer{.failure = rows.failure, .timed_out = rows.timed_out};
  for (const SmiRow& row : rows.items) {
    answer.items.push_back({static_cast<pid_t>(*parse_integer(value_of(row, "pid"))),
                            value_of(row, "gpu_uuid"),
                            parse_integer(value_of(row, "used_memory"))});
  }
  return answer;
}

}  // namespace jobctl::fingerprint
