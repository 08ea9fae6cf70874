#include "providers/runner/waiting.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>
#include <thread>
#include <vector>

#include "common/base/error.hpp"

namespace jobctl::runner {

bool wait_for_input(std::initializer_list<int> descriptors, SteadyClock::time_point deadline) {
  std::vector<pollfd> watched;
  for (const int fd : descriptors) {
    watched.push_back({fd, POLLIN, 0});
  }
  return TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), milliseconds_until(deadline))) >
         0;
}

bool has_input(int descriptor) {
  return wait_for_input({descriptor}, SteadyClock::now());
}

Signals::Signals() {
  std::signal(SIGCHLD, SIG_DFL);  // if it is ignored, exit statuses are thrown away
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  sigset_t handled;
  sigemptyset(&handled);
  for (const int number : {SIGTERM, SIGINT, SIGHUP, SIGCHLD}) {
    sigaddset(&handled, number);
  }
  ::sigprocmask(SIG_BLOCK, &handled, nullptr);
  fd_ = Fd(::signalfd(-1, &handled, SFD_NONBLOCK | SFD_CLOEXEC));
  if (!fd_) {
    throw os_error("watch", "signals");
  }
}

bool Signals::stop_requested() {
  signalfd_siginfo signal{};
  while (::read(fd_.get(), &signal, sizeof signal) > 0) {
    stop_requested_ = stop_requested_ || signal.ssi_signo != SIGCHLD;
  }
  return stop_requested_;
}

Latch::Latch() : fd_(::eventfd(0, EFD_CLOEXEC)) {
  if (!fd_) {
    throw os_error("make", "an event descriptor");
  }
}

void Latch::set() const {
  ::eventfd_write(fd(), 1);
}

Task::Task(std::function<void()> work) {
  Pipe pipe = make_pipe();
  done_ = std::move(pipe.read_end);
  std::packaged_task<void()> task(std::move(work));
  result_ = task.get_future();
  std::thread([task = std::move(task), running = std::move(pipe.write_end)]() mutable {
    task();
    running.close();
  }).detach();
}

bool Task::is_done_by(SteadyClock::time_point deadline) const {
  if (!wait_for_input({fd()}, deadline)) {
    return false;
  }
  result_.wait();  // a closed pipe alone does not order the two threads' memory
  return true;
}

}  // namespace jobctl::runner
