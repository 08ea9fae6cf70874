#include "scheduler/store/damage.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <map>
#include <mutex>

#include "common/base/text.hpp"
#include "scheduler/store/runs.hpp"
#include "scheduler/store/schema.hpp"

namespace jobctl::store {
namespace {

struct DamagedFiles {
  std::mutex mutex;
  std::map<fs::path, std::string> messages;
};

DamagedFiles& damaged_files() {
  static DamagedFiles files;
  return files;
}

// As SQLite names it.
fs::path without_links(const fs::path& file) {
  std::error_code error;
  return fs::weakly_canonical(file, error);
}

fs::path counter_file(const fs::path& file) {
  return file.native() + "-runs";
}

int64_t runs_counted(const fs::path& file) {
  return parse_integer(trim(try_read_file(counter_file(file)).value_or(""))).value_or(0);
}

bool has_bytes(const fs::path& file) {
  std::error_code error;
  return fs::file_size(file, error) > 0 && !error;
}

}  // namespace

Error note_damage(const fs::path& file, std::string_view sign) {
  const Error error = failure(
      "the database {0} is damaged ({1}), so jobctl writes no more to it. Run `jobctl daemon "
      "stop`, "
      "move {0}* away, and restore those files from a backup or start afresh; logs and artifacts "
      "stay in the run folders",
      file.native(), sign);
  DamagedFiles& files = damaged_files();
  const std::lock_guard lock(files.mutex);
  files.messages.emplace(without_links(file), error.what());
  return error;
}

std::string damage_of(const fs::path& file) {
  DamagedFiles& files = damaged_files();
  const std::lock_guard lock(files.mutex);
  const auto found =
      files.messages.empty() ? files.messages.end() : files.messages.find(without_links(file));
  return found == files.messages.end() ? "" : found->second;
}

fs::path expect_no_stray_log(fs::path file) {
  if (has_bytes(file)) {
    return file;
  }
  const bool exists = fs::exists(file);
  if (has_bytes(file.native() + "-wal") || (exists && runs_counted(file) > 0)) {
    throw note_damage(file, exists ? "it is empty" : "only its write-ahead log is left");
  }
  fs::remove(counter_file(file));
  return file;
}

void RunCounter::expect_all_runs(const fs::path& file, Database& database) {
  const int64_t counted = runs_counted(file);
  const int64_t stored = counted == 0 || stored_format(database) == 0 ? 0 : last_run_key(database);
  if (stored < counted) {
    throw failure(
        "the database {0} lacks its latest {1}: {0}-wal is damaged or gone, or the database is an "
        "older copy. Nothing has been changed. Restore {0}* from a backup, or delete {2} to go on "
        "with the rest; logs and artifacts stay in the run folders",
        file.native(), count_of(static_cast<size_t>(counted - stored), "run"),
        counter_file(file).native());
  }
}

RunCounter::RunCounter(const fs::path& file)
    : counter_(try_open(counter_file(file), O_WRONLY | O_CREAT, 0600)) {}

void RunCounter::note(Database& database) try {
  if (const int64_t latest = last_run_key(database); latest != noted_) {
    const std::string line = fmt::format("{:19}\n", latest);
    noted_ = ::pwrite(counter_.get(), line.data(), line.size(), 0) > 0 ? latest : noted_;
  }
} catch (const Error&) {
  noted_ = -1;  // the commit stands, and the counter may lag
}

}  // namespace jobctl::store
