#pragma once

#include <utility>

namespace jobctl {

// Calls `action`, which must not throw, when the scope ends in whatever way.
template <typename Action>
class [[nodiscard]] OnExit {
 public:
  explicit OnExit(Action action) : action_(std::move(action)) {}
  OnExit(const OnExit&) = delete;
  OnExit& operator=(const OnExit&) = delete;
  ~OnExit() { action_(); }  // NOLINT(bugprone-exception-escape)

 private:
  Action action_;
};

}  // namespace jobctl
