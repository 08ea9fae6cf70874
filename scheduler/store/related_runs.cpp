#include "scheduler/store/related_runs.hpp"

namespace jobctl::store {
namespace {

std::vector<RunKey> keys_from(Query query) {
  std::vector<RunKey> keys;
  while (query.next()) {
    keys.push_back(query.integer(0));
  }
  return keys;
}

}  // namespace

std::vector<RunKey> runs_of_same_configuration(Database& database, RunKey run, int most) {
  return keys_from(database.query(
      "SELECT ord FROM runs WHERE configuration = (SELECT nullif(configuration, '') FROM runs "
      "WHERE ord = ?1) AND provider = (SELECT provider FROM runs WHERE ord = ?1) "
      "AND state = 'succeeded' AND ord != ?1 ORDER BY ord DESC LIMIT ?2",
      run, most));
}

std::vector<RunKey> runs_in_group_on(Database& database, const std::string& group,
                                     const std::string& provider, int most) {
  return keys_from(
      database.query("SELECT ord FROM runs WHERE grp = ? AND grp != '' AND provider = ? "
                     "AND state = 'succeeded' ORDER BY ord DESC LIMIT ?",
                     group, provider, most));
}

}  // namespace jobctl::store
