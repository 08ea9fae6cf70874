#include "trainer/training/messages.hpp"

#include <unistd.h>

#include <cstdio>

#include "common/base/error.hpp"
#include "common/base/files.hpp"

namespace jobctl::trainer {

void print_result(std::string_view line, const std::function<void()>& on_signal) {
  const std::string text = fmt::format("{}\n", line);
  const ssize_t written = ::write(STDOUT_FILENO, text.data(), text.size());
  if (written != std::ssize(text)) {
    on_signal();
    write_all(STDOUT_FILENO, std::string_view(text).substr(std::max<ssize_t>(0, written)));
  }
}

void print_message(std::string_view message) {
  std::fputs(fmt::format("jobctl-train: {}\n", message).c_str(), stderr);
}

int exit_status_of(const std::function<int()>& body, std::string_view who) {
  try {
    return body();
  } catch (const Error& error) {
    print_message(fmt::format("error: {}{}", who, error.what()));
    return error.kind() == ErrorKind::bad_input ? 2 : 1;
  } catch (const std::bad_alloc&) {
    print_message(fmt::format(
        "error: {}out of memory; use a smaller batch, model or data set, or fewer threads", who));
  } catch (const std::exception& error) {
    print_message(fmt::format("error: {}{}", who, error.what()));
  }
  return 1;
}

}  // namespace jobctl::trainer
