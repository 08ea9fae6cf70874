#include "scheduler/store/run_scope.hpp"

#include <fmt/core.h>

#include "scheduler/store/columns.hpp"

namespace jobctl::store {

RunScope RunScope::of_group(const std::optional<std::string>& group) {
  return {group_condition(group) + (group ? "" : fmt::format(" AND {}", no_experiment)), group};
}

RunScope RunScope::of_keys(std::span<const int64_t> keys) {
  return {fmt::format("ord IN (SELECT value FROM json_each(?1)) AND {}", no_experiment),
          dump_json(std::vector(keys.begin(), keys.end()))};
}

}  // namespace jobctl::store
