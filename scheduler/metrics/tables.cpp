#include "scheduler/metrics/tables.hpp"

#include <fmt/core.h>

#include "common/base/json.hpp"
#include "common/base/text.hpp"
#include "scheduler/metrics/cells.hpp"
#include "scheduler/metrics/scan.hpp"
#include "scheduler/metrics/text_scanner.hpp"

namespace jobctl::metrics {

JOBCTL_JSON_NAMES(Tables::Layout, none, assignments, rows, columns)
JOBCTL_JSON_FIELDS(Tables::State, layout)

namespace {

bool is_results_banner(std::string_view line) {
  return line.starts_with("***** ") &&
         (contains(line, " metrics *****") || contains(line, " results *****"));
}

// Lightning's, or a plain "| Metric | Value |".
bool heads_named_rows(std::string_view line) {
  return line.size() < 256 && contains(line, "etric") &&
         ((contains(line, "DataLoader 0") && contains(line, " metric ")) ||
          (contains(line, "alue") && line.find_first_of("0123456789:=") == nowhere));
}

}  // namespace

bool Tables::read(std::string_view line, Reading& reading) {
  if (read_heading(line)) {
    return true;
  }
  if (state.layout == Layout::rows) {
    split_cells(line, parted_by::gaps, cells_);
    if (is_rule(line) || read_named_row(reading)) {
      return true;
    }
  } else if (state.layout == Layout::assignments && contains(line, " = ")) {
    reading.facts.from_loop = true;
    scan_text(line, reading);
    return true;
  }
  state.layout = Layout::none;
  return false;
}

bool Tables::read_heading(std::string_view line) {
  if (is_results_banner(line)) {
    state = {Layout::assignments};
    return true;
  }
  if (heads_named_rows(line)) {
    state = {Layout::rows};
    return true;
  }
  return false;
}

bool Tables::read_named_row(Reading& reading) {
  const auto is_number = [](std::string_view cell) { return cell_number(cell).has_value(); };
  if (cells_.size() < 2 || !std::all_of(cells_.begin() + 1, cells_.end(), is_number)) {
    return false;
  }
  reading.facts.from_loop = true;
  if (cells_.size() == 2) {
    reading.add(cells_[0], *cell_number(cells_[1]));
    return true;
  }
  for (size_t i = 1; i < cells_.size(); ++i) {
    reading.add(fmt::format("{}/dataloader_idx_{}", cells_[0], i - 1), {.kind = NameKind::quality},
                {.number = *cell_number(cells_[i])});
  }
  return true;
}

}  // namespace jobctl::metrics
