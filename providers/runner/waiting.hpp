#pragma once

#include <functional>
#include <future>
#include <initializer_list>

#include "common/base/files.hpp"
#include "common/base/time.hpp"

namespace jobctl::runner {

constexpr SteadyClock::time_point never = SteadyClock::time_point::max();

// Until one of the descriptors can be read, or else false at the deadline. Negative ones are
// skipped.
bool wait_for_input(std::initializer_list<int> descriptors, SteadyClock::time_point deadline);
bool has_input(int descriptor);

// Turns TERM, INT, HUP and CHLD into input. Make it before any thread. After a fork each process
// reads its own signals.
class Signals {
 public:
  Signals();
  int fd() const { return fd_.get(); }
  // Takes the waiting signals. True from the first TERM, INT or HUP on.
  bool stop_requested();

 private:
  Fd fd_;
  bool stop_requested_ = false;
};

// Set once, by any thread, and readable from then on.
class Latch {
 public:
  Latch();
  int fd() const { return fd_.get(); }
  void set() const;
  bool is_set() const { return has_input(fd()); }
  // False if it is still not set after that time.
  bool wait(Seconds time) const { return wait_for_input({fd()}, deadline_after(time)); }

 private:
  Fd fd_;
};

// Work on a thread that nobody has to wait for, since it may hang in a file system or a driver.
// What it uses must last until the process exits.
class Task {
 public:
  explicit Task(std::function<void()> work);
  // Readable once the work is done.
  int fd() const { return done_.get(); }
  // After true, what the work wrote is safe to read.
  bool is_done_by(SteadyClock::time_point deadline) const;
  // Waits for the work, and throws what it threw.
  void get() { result_.get(); }

 private:
  Fd done_;
  std::future<void> result_;
};

}  // namespace jobctl::runner
