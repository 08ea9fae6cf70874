#pragma once

#include <cstdint>

#include "common/base/environment.hpp"

namespace jobctl::fingerprint {

// Counts a job's training processes on all its nodes, by the variables that launchers give them.
class WorkerCount {
 public:
  // `given` are the variables that the job's command starts with.
  WorkerCount(Environment given, int nodes);

  void note_process(const Environment& variables);
  int64_t count() const { return count_; }

 private:
  Environment given_;
  int nodes_;
  int64_t count_ = 1;
};

}  // namespace jobctl::fingerprint
