#include "common/fingerprint/framework_reports.hpp"

#include <algorithm>
#include <tuple>

#include "common/base/json_values.hpp"
#include "common/fingerprint/reading.hpp"

namespace jobctl::fingerprint {

void FrameworkReports::add(const Json& notes, double working_cpu_seconds) {
  const auto [entry, is_new] = by_process_.try_emplace(notes.value("process", int64_t{0}));
  const Json& frameworks = notes.at("frameworks");
  const Json& world_size = member(member(frameworks, "torch"), "world_size");
  entry->second = {
      .frameworks = frameworks,
      .is_helper = notes.value("is_helper", false),
      .is_child = notes.value("is_child", false),
      .has_settings = std::ranges::any_of(frameworks, [](const Json& one) { return !one.empty(); }),
      .world_size = world_size.is_number() ? world_size.get<int64_t>() : 0,
      .rank = notes.value("rank", int64_t{0}),
      .cpu_seconds = working_cpu_seconds,
      .order = is_new ? by_process_.size() : entry->second.order};
}

Json FrameworkReports::section() const {
  // The lowest rank, since workers may differ in their seeds.
  const auto standing = [](const auto& entry) {
    const Report& report = entry.second;
    return std::tuple(!report.is_helper, report.has_settings, report.world_size > 0, -report.rank,
                      report.cpu_seconds, !report.is_child, report.order);
  };
  if (by_process_.empty()) {
    return Json::object();
  }
  Json section = std::ranges::max_element(by_process_, {}, standing)->second.frameworks;
  for (Json& settings : section) {
    if (settings.empty()) {
      settings = unknown_because("it was still being imported");
    }
  }
  return section;
}

int64_t FrameworkReports::world_size() const {
  int64_t largest = 0;
  for (const auto& [process, report] : by_process_) {
    largest = std::max(largest, report.world_size);
  }
  return largest;
}

}  // namespace jobctl::fingerprint
