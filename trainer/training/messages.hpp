#pragma once

#include <functional>
#include <string_view>

namespace jobctl::trainer {

// Whole lines at once, so that those of several workers do not mix.
// `on_signal` is called when a signal interrupts the wait for a reader that is behind.
void print_result(std::string_view line, const std::function<void()>& on_signal = [] {});
void print_message(std::string_view message);

// Runs a program's body. An error is printed after `who`, and becomes the exit status.
int exit_status_of(const std::function<int()>& body, std::string_view who = "");

}  // namespace jobctl::trainer
