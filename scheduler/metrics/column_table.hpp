#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/json_fwd.hpp"
#include "scheduler/metrics/reading.hpp"

namespace jobctl::metrics {

// Follows a table with a name over each column: aligned, with borders, or as CSV. Any line of words
// could be a heading, so one counts only if a row that fits comes next.
class ColumnTable {
 public:
  struct Heading {
    std::vector<std::string> titles;  // empty if there is no table
    int parting = 0;
  };

  struct State {
    Heading heading;
    std::string candidate;  // the line before, if it may be a heading
    int64_t last_step = 0;
    bool has_decimal_commas = false;  // so that a later "1,250" is no thousand
  };

  // Whether the line is a row; if so, its values are now in `reading`. `message` is the end of
  // `line`, without what looked like prefixes.
  bool read(std::string_view message, std::string_view line, Reading& reading);

  // A log's other sentences must not outlive the log in the database.
  State state_to_store() const;

  State state;

 private:
  // Which columns are what; a column's index, or `nowhere`.
  struct Roles {
    size_t step;
    size_t epoch;
    size_t batch;
    std::vector<NameTraits> traits;
  };

  bool adopt_candidate(std::string_view message, std::string_view line);
  bool split_row(std::string_view message, std::string_view line, const Heading& heading,
                 const Roles& roles);
  bool fits(const Roles& roles, int parting) const;
  bool take_row(Reading& reading);
  static Roles roles_of(const Heading& heading);

  std::optional<Roles> roles_;  // of `state.heading`, once needed
  std::vector<std::string_view> cells_;
};
JOBCTL_JSON_CONVERTIBLE(ColumnTable::State);

}  // namespace jobctl::metrics
