#include "providers/remote/plugin_process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "common/base/error.hpp"
#include "common/base/json_values.hpp"
#include "common/base/on_exit.hpp"
#include "common/base/units.hpp"
#include "providers/provider.hpp"

namespace jobctl::remote {
namespace {

constexpr size_t longest_line = 256U << 20U;
constexpr size_t longest_quotation = 200;
// How often a caller that waits gets the chance to give up.
constexpr Seconds progress_pause{0.25};

// False at the end of the pipe.
bool read_lines(int pipe, std::string& rest, const std::function<void(std::string_view)>& use) {
  std::array<char, 64 * 1024> block;
  const ssize_t count = TEMP_FAILURE_RETRY(::read(pipe, block.data(), block.size()));
  if (count <= 0) {
    return false;
  }
  size_t start = 0;
  const size_t known = rest.size();
  rest.append(block.data(), static_cast<size_t>(count));
  for (size_t end = rest.find('\n', known); end != std::string::npos;
       end = rest.find('\n', start)) {
    if (const auto line = trim(std::string_view(rest).substr(start, end - start)); !line.empty()) {
      use(line);
    }
    start = end + 1;
  }
  rest.erase(0, start);
  return rest.size() <= longest_line;
}

[[noreturn]] void throw_plugin_error(const Json& error) {
  const Json& message = member(error, "message");
  const std::string text = message.is_string() ? message.get<std::string>() : dump_json(error);
  if (member(error, "kind") == "transient") {
    const Json& wait = member(error, "retry_after");
    throw providers::Outage(text, Seconds(wait.is_number() ? wait.get<double>() : 0));
  }
  throw Error(member(error, "kind") == "invalid" ? ErrorKind::bad_input : ErrorKind::failed, text);
}

}  // namespace

PluginProcess::PluginProcess(const fs::path& program, Environment environment, Seconds patience,
                             Log log)
    : name_(program.filename()), patience_(patience), log_(std::move(log)) {
  Pipe input = make_pipe();
  Pipe output = make_pipe();
  Pipe errors = make_pipe();
  ::fcntl(input.write_end.get(), F_SETFL, O_NONBLOCK);
  // A session of its own lets us end a tool that it waits for together with it.
  pid_ = spawn({.argv = {program},
                .env = std::move(environment),
                .input = input.read_end.get(),
                .output = output.write_end.get(),
                .errors = errors.write_end.get(),
                .new_session = true});
  input_ = std::move(input.write_end);
  output_ = std::move(output.read_end);
  errors_ = std::move(errors.read_end);
  reader_ = std::thread([this] { read_until_end(); });
}

PluginProcess::~PluginProcess() {
  {
    const std::lock_guard lock(mutex_);
    log_ = [](const std::string&) {};
  }
  kill("is no longer needed");
  reader_.join();
  wait_for_exit(pid_);  // only now, so that the id that `kill` uses stays ours
}

bool PluginProcess::has_ended() const {
  const std::lock_guard lock(mutex_);
  return !why_ended_.empty();
}

void PluginProcess::kill(const std::string& reason) {
  const std::lock_guard lock(mutex_);
  if (!why_ended_.empty()) {
    return;
  }
  why_ended_ = fmt::format("{} {}", name_, reason);
  log_(why_ended_);
  ::kill(-pid_, SIGKILL);
  killed_.write_end.close();
  for (const auto& [id, pending] : pending_) {
    pending->changed.notify_one();
  }
}

Json PluginProcess::call(const std::string& verb, Json request, const OnProgress& on_progress) {
  Pending pending;
  int64_t id = 0;
  {
    const std::lock_guard lock(mutex_);
    id = ++last_id_;
    pending_[id] = &pending;
  }
  const OnExit forget([&] {
    const std::lock_guard lock(mutex_);
    pending_.erase(id);
  });
  request["id"] = id;
  request["verb"] = verb;
  send(dump_json(request) + "\n");
  const Json reply = await_reply(pending, verb, on_progress);
  if (const Json& error = member(reply, "error"); !error.is_null()) {
    throw_plugin_error(error);
  }
  return member(reply, "result").is_null() ? Json::object() : reply.at("result");
}

void PluginProcess::send(const std::string& line) {
  const std::lock_guard lock(writing_);
  for (std::string_view rest = line; !rest.empty();) {
    std::array<pollfd, 2> ready{{{input_.get(), POLLOUT, 0}, {killed_.read_end.get(), POLLIN, 0}}};
    if (::poll(ready.data(), ready.size(), milliseconds_until(deadline_after(patience_))) == 0) {
      kill("reads no requests");
    }
    const ssize_t count = ::write(input_.get(), rest.data(), rest.size());
    if (has_ended() || (count < 0 && errno != EAGAIN && errno != EINTR)) {
      return;  // the reader finds out why
    }
    rest.remove_prefix(static_cast<size_t>(std::max<ssize_t>(count, 0)));
  }
}

Json PluginProcess::await_reply(Pending& pending, const std::string& verb,
                                const OnProgress& on_progress) {
  std::unique_lock lock(mutex_);
  auto deadline = deadline_after(patience_);
  for (uint64_t seen = 0; !pending.reply;) {
    if (!why_ended_.empty()) {
      throw providers::Outage(why_ended_);
    }
    pending.changed.wait_until(lock, std::min(deadline, deadline_after(progress_pause)));
    if (std::exchange(seen, pending.messages) != pending.messages) {
      deadline = deadline_after(patience_);
    }
    const uint64_t done = pending.done;
    lock.unlock();
    if (SteadyClock::now() >= deadline) {
      kill(fmt::format("gave no answer to `{}` in {}", verb, format_duration(patience_)));
    } else if (on_progress) {
      on_progress(done);
    }
    lock.lock();
  }
  return std::move(*pending.reply);
}

void PluginProcess::read_until_end() {
  std::array<pollfd, 3> pipes{{{errors_.get(), POLLIN, 0},
                               {output_.get(), POLLIN, 0},
                               {killed_.read_end.get(), POLLIN, 0}}};
  std::string complaints;
  std::string messages;
  for (bool is_open = true; is_open && pipes[2].revents == 0;) {
    if (::poll(pipes.data(), pipes.size(), -1) < 0) {
      continue;
    }
    if (pipes[0].revents != 0 &&
        !read_lines(pipes[0].fd, complaints, [&](auto line) { take_complaint(line); })) {
      pipes[0].fd = -1;
    }
    is_open = pipes[1].revents == 0 ||
              read_lines(pipes[1].fd, messages, [&](auto line) { take_message(line); });
  }
  kill(last_complaint_.empty() ? "has ended" : "has ended, after saying: " + last_complaint_);
}

void PluginProcess::take_complaint(std::string_view line) {
  const std::lock_guard lock(mutex_);
  last_complaint_ = line.substr(0, longest_quotation);
  log_(fmt::format("{}: {}", name_, line));
}

void PluginProcess::take_message(std::string_view line) {
  auto message = try_parse_json(line);
  if (!message || !member(*message, "id").is_number_integer()) {
    kill(fmt::format("printed something that is no reply: {}", line.substr(0, longest_quotation)));
    return;
  }
  const std::lock_guard lock(mutex_);
  const auto found = pending_.find(message->at("id").get<int64_t>());
  if (found == pending_.end()) {
    return;
  }
  Pending& pending = *found->second;
  ++pending.messages;
  if (!message->contains("progress")) {
    pending.reply = std::move(*message);
    pending.changed.notify_one();
  } else if (const Json& done = member(message->at("progress"), "done"); done.is_number()) {
    pending.done = done.get<uint64_t>();
  }
}

}  // namespace jobctl::remote
