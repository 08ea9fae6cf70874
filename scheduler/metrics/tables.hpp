#pragma once

#include <string_view>
#include <vector>

#include "common/base/json_fwd.hpp"
#include "scheduler/metrics/reading.hpp"

namespace jobctl::metrics {

// Follows the tables that have a name and its value in each row.
class Tables {
 public:
  enum class Layout {
    none,
    assignments,  // Hugging Face: "***** eval metrics *****", then "name = value"
    rows,         // Lightning: "Test metric  DataLoader 0", then a name and its values
    columns,      // only in a state that an earlier release has saved
  };

  struct State {
    Layout layout = Layout::none;
  };

  // Whether the line is part of a table; if so, its values are now in `reading`.
  bool read(std::string_view line, Reading& reading);

  State state;

 private:
  bool read_heading(std::string_view line);
  bool read_named_row(Reading& reading);

  std::vector<std::string_view> cells_;
};
JOBCTL_JSON_CONVERTIBLE(Tables::State);

}  // namespace jobctl::metrics
