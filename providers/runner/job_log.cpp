#include "providers/runner/job_log.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "common/base/error.hpp"
#include "common/base/units.hpp"

namespace jobctl::runner {

JobLog::JobLog(Fd pipe, const fs::path& file, const Strings& secrets, EventLog& events)
    : pipe_(std::move(pipe)),
      file_(open_file(file, O_WRONLY | O_CREAT | O_APPEND)),
      mask_(secrets),
      events_(events) {
  ::fcntl(pipe_.get(), F_SETFL, O_NONBLOCK);
}

void JobLog::copy_available() {
  int available = 0;
  if (!pipe_ || ::ioctl(pipe_.get(), FIONREAD, &available) != 0) {
    return;
  }
  // At least one byte is asked for, since only that tells an empty pipe from a closed one.
  std::string bytes(static_cast<size_t>(std::max(available, 1)), '\0');
  const ssize_t count = ::read(pipe_.get(), bytes.data(), bytes.size());
  if (count == 0) {
    pipe_.close();
  } else if (count > 0) {
    store(mask_.pass({bytes.data(), static_cast<size_t>(count)}));
  }
}

void JobLog::begin_command() {
  copy_available();
  tail_.clear();
  ::futimens(file_.get(), nullptr);
}

void JobLog::finish() {
  copy_available();
  store(mask_.finish());
  if (lost_bytes_ > 0) {
    warn_of_loss();
  }
}

void JobLog::sync() {
  ::fdatasync(file_.get());
}

void JobLog::store(std::string_view bytes) {
  constexpr size_t tail_size = 32 * 1024;
  tail_ += bytes.substr(bytes.size() - std::min(bytes.size(), tail_size));
  if (tail_.size() > 2 * tail_size) {
    tail_.erase(0, tail_.size() - tail_size);
  }
  // Without a mark, the pieces on both sides of a gap would read as one line, and one metric.
  constexpr std::string_view gap_mark = "[jobctl: output was lost here]\n";
  if (in_gap_ && !bytes.empty()) {
    in_gap_ = ::write(file_.get(), gap_mark.data(), gap_mark.size()) != std::ssize(gap_mark);
  }
  while (!bytes.empty()) {
    const ssize_t count =
        in_gap_ ? -1 : TEMP_FAILURE_RETRY(::write(file_.get(), bytes.data(), bytes.size()));
    if (count < 0) {
      write_error_ = std::exchange(in_gap_, true) ? write_error_ : errno;
      if (std::exchange(lost_bytes_, lost_bytes_ + bytes.size()) == 0) {
        warn_of_loss();
      }
      return;
    }
    bytes.remove_prefix(static_cast<size_t>(count));
    start_writing_out(static_cast<size_t>(count));
  }
}

// Left to the sync at the end, or queued all at once, a long log would hold up every commit on that
// disk. So a job that prints faster than the disk writes waits for it.
void JobLog::start_writing_out(size_t added) {
  constexpr size_t most_bytes_in_cache = 2U << 20U;
  bytes_in_cache_ += added;
  if (bytes_in_cache_ >= most_bytes_in_cache) {
    bytes_in_cache_ = 0;
    ::sync_file_range(file_.get(), 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE);
  }
}

void JobLog::warn_of_loss() {
  events_.warn(
      "log-incomplete",
      fmt::format("{} of the job's output could not be written to the log: {}",
                  format_size(lost_bytes_), std::generic_category().message(write_error_)));
}

}  // namespace jobctl::runner
