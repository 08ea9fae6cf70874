#pragma once

#include "common/base/json.hpp"
#include "common/base/text.hpp"
#include "scheduler/store/database.hpp"

// What the files of the store share.
namespace jobctl::store {

template <typename T>
T json_column(const Query& query, int column) {
  return parse_json(query.view(column), "a record in the database").get<T>();
}

// The first column of every row.
inline Strings text_column(Query query) {
  Strings texts;
  while (query.next()) {
    texts.push_back(query.text(0));
  }
  return texts;
}

// Leaves out the runs of `explain --verify`, whose group is verify-A-B.
constexpr std::string_view no_experiment =
    "NOT (grp GLOB 'verify-*-*' AND name IN ('verify-repeat', 'verify-swap'))";

// Selects the runs of the group in parameter 1, or all. The second test lets SQLite use its index.
inline std::string group_condition(const std::optional<std::string>& group) {
  return group ? "grp = ?1 AND grp != ''" : "?1 IS NULL";
}

}  // namespace jobctl::store
