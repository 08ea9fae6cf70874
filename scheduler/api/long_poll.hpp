#pragma once

#include <algorithm>
#include <optional>

#include "scheduler/api/call.hpp"

namespace jobctl::api {

// Like ChangeSignal::wait_for, but a client that has vanished does not keep its connection's place.
template <typename Condition>
bool wait_for_client(const Call& call, daemon::ChangeSignal& signal, Seconds timeout,
                     const Condition& holds) {
  constexpr Seconds look_pause{2};
  const auto deadline = deadline_after(timeout);
  std::optional<uint64_t> tried;
  const auto holds_now = [&] {
    const uint64_t revision = signal.revision();
    return std::exchange(tried, revision) != revision && holds();
  };
  while (
      !signal.wait_for(std::min<Seconds>(look_pause, deadline - SteadyClock::now()), holds_now)) {
    if (SteadyClock::now() >= deadline || call.has_left()) {
      return false;
    }
  }
  return true;
}

}  // namespace jobctl::api
