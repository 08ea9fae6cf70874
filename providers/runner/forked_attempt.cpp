#include "providers/runner/forked_attempt.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "common/base/error.hpp"
#include "providers/runner/process_tree.hpp"

namespace jobctl::runner {
namespace {

// If the child and its keeper were killed together, the job would run on beside its own retry.
// Nothing is reaped, so that the child's pid stays ours to signal.
void end_orphans() {
  Descendants orphans(::getpid());
  for (const auto deadline = deadline_after(Seconds(10));
       !orphans.living().empty() && SteadyClock::now() < deadline;) {
    orphans.kill();
    std::this_thread::sleep_for(Seconds(0.01));
  }
}

}  // namespace

ForkedAttempt::ForkedAttempt(record::AttemptFolder folder, EventLog& events, Signals& signals,
                             record::PrivateValues values, std::function<void()> fetch)
    : folder_(std::move(folder)) {
  auto [own_end, child_end] = make_socket_pair();
  Pipe life = make_pipe();
  const pid_t parent = ::getpid();
  become_subreaper();
  pid_ = ::fork();
  if (pid_ < 0) {
    throw os_error("start", "a process");
  }
  if (pid_ > 0) {
    channel_ = Channel(std::move(own_end));
    life_ = std::move(life.read_end);
    return;
  }
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  own_end.close();
  Channel node(std::move(child_end));
  const auto ask_to_start = [&node] {
    node.send(true);
    node.receive();
  };
  try {
    if (::getppid() == parent) {
      run_arrived_attempt(folder_, events, signals,
                          {std::move(values), std::move(fetch), ask_to_start});
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the parent finds no result
  }
  ::_exit(1);
}

bool ForkedAttempt::hold_before_command(const std::function<void()>& meanwhile) {
  if (!channel_.receive()) {
    return false;
  }
  meanwhile();
  channel_.send(true);
  return true;
}

void ForkedAttempt::stop() const {
  ::kill(pid_, SIGTERM);
}

void ForkedAttempt::cancel() const {
  try_open(folder_.cancel_request(), O_WRONLY | O_CREAT);
  stop();
}

ForkedAttempt::End ForkedAttempt::wait() const {
  End end{{.outcome = record::Outcome::interrupted, .reason = "the runner was killed"}};
  uint64_t offset = 0;
  bool has_result = false;
  // A thread that is stuck in the kernel keeps the child from ending, so its result counts too.
  for (bool has_ended = false; !has_ended;) {
    has_ended = wait_for_input({life_.get()}, deadline_after(Seconds(5)));
    for (record::Event& event : record::read_events(folder_.events(), offset)) {
      end.has_started = end.has_started || std::holds_alternative<record::Started>(event.body);
      if (auto* result = std::get_if<record::Ended>(&event.body)) {
        end.result = std::move(*result);
        has_ended = has_result = true;
      }
    }
  }
  if (!has_result) {
    end_orphans();
  }
  return end;
}

}  // namespace jobctl::runner
