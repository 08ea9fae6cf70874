#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/base/files.hpp"
#include "providers/runner/event_log.hpp"
#include "providers/runner/secret_mask.hpp"

namespace jobctl::runner {

// Copies the job's output from a pipe to the log. What the disk will not take is dropped with a
// warning, so that the job goes on.
class JobLog {
 public:
  JobLog(Fd pipe, const fs::path& file, const Strings& secrets, EventLog& events);

  // Negative once all writers have closed the pipe.
  int fd() const { return pipe_.get(); }
  // Copies what is in the pipe now, without waiting.
  void copy_available();
  // What came so far was not the command's. The file's time marks its start.
  void begin_command();
  void finish();
  void sync();

  // The end of the output, masked; also what the disk did not take.
  std::string_view tail() const { return tail_; }

 private:
  void store(std::string_view bytes);
  void start_writing_out(size_t added);
  void warn_of_loss();

  Fd pipe_;
  Fd file_;
  SecretMask mask_;
  EventLog& events_;
  std::string tail_;
  size_t bytes_in_cache_ = 0;
  uint64_t lost_bytes_ = 0;
  bool in_gap_ = false;
  int write_error_ = 0;
};

}  // namespace jobctl::runner
