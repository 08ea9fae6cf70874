#pragma once

#include <string>
#include <string_view>

#include "common/base/error.hpp"
#include "scheduler/store/database.hpp"

// Damage to a database's files: finding it, and keeping it from getting worse.
namespace jobctl::store {

// Remembers that the database is damaged, and gives the error that tells the way out.
Error note_damage(const fs::path& file, std::string_view sign);
// That error's message, if any connection of this process has met damage; else empty.
std::string damage_of(const fs::path& file);

// Before the file is opened. SQLite would take a missing or emptied one for new, and delete its
// write-ahead log. Returns `file`.
fs::path expect_no_stray_log(fs::path file);

// SQLite silently drops all commits from a damaged place in its write-ahead log on. So the number
// of the latest run is also kept in a file beside it, which may lag but is never ahead.
class RunCounter {
 public:
  // Throws if the database lacks runs that it once had.
  static void expect_all_runs(const fs::path& file, Database& database);

  explicit RunCounter(const fs::path& file);
  // After a commit.
  void note(Database& database);

 private:
  Fd counter_;
  int64_t noted_ = -1;
};

}  // namespace jobctl::store
