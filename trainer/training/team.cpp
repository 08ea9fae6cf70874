#include "trainer/training/team.hpp"

#include <algorithm>

#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "common/base/units.hpp"
#include "trainer/training/messages.hpp"

namespace jobctl::trainer {
namespace {

std::string name_workers(const std::vector<int>& ranks) {
  Strings numbers;
  for (const int rank : ranks) {
    numbers.push_back(std::to_string(rank));
  }
  return (ranks.size() == 1 ? "worker " : "workers ") + join(numbers, ", ");
}

}  // namespace

void Team::exchange(const std::vector<Communicator::Outgoing>& outgoing,
                    const std::vector<Communicator::Incoming>& incoming) {
  const auto start = SteadyClock::now();
  Seconds next_report = patience_.slow_after;
  int reports_due = 0;
  workers_.exchange(outgoing, incoming, [&](const std::vector<int>& missing) {
    if (patience_.while_waiting) {
      patience_.while_waiting();
    }
    const Seconds waited = SteadyClock::now() - start;
    if (waited > patience_.timeout) {
      throw failure("no word from {} for {} {}; if that is only slow, raise --worker-timeout",
                    name_workers(missing), format_duration(waited), occasion_);
    }
    if (waited > next_report) {
      next_report = 2 * waited;
      // Left to the first of those that are there. But it may be an exchange ahead, and wait for
      // one that only waits itself, so in a long wait each of the others speaks once.
      const bool is_first_there =
          std::ranges::count_if(missing, [&](int other) { return other < rank(); }) == rank();
      if (++reports_due == 3 || is_first_there) {
        print_message(fmt::format("warning: waiting for {} {}, for {} so far",
                                  name_workers(missing), occasion_, format_duration(waited)));
      }
    }
  });
}

void Team::complete_bytes(std::span<std::byte> all, size_t item_size) {
  const auto share = [&](int worker) {
    const Range items = part_of(static_cast<int>(all.size() / item_size), size(), worker);
    return all.subspan(items.begin * item_size, items.size() * item_size);
  };
  std::vector<Communicator::Outgoing> outgoing;
  std::vector<Communicator::Incoming> incoming;
  for (int other = 0; other < size(); ++other) {
    if (other != rank()) {
      outgoing.push_back({other, share(rank())});
      incoming.push_back({other, share(other)});
    }
  }
  exchange(outgoing, incoming);
}

void Team::copy_from_first(std::span<std::byte> bytes) {
  if (!is_first()) {
    exchange({}, {{0, bytes}});
    return;
  }
  std::vector<Communicator::Outgoing> outgoing;
  for (int other = 1; other < size(); ++other) {
    outgoing.push_back({other, bytes});
  }
  exchange(outgoing, {});
}

void Team::add_gradients(int shards, std::span<float> sums, std::span<float> total) {
  const auto length = static_cast<int>(total.size());
  const auto slice = [&](size_t subtree, int worker) {
    const Range values = part_of(length, size(), worker);
    return sums.subspan(subtree * total.size() + values.begin, values.size());
  };
  std::vector<Range> subtrees;
  std::vector<int> owners;
  for (int worker = 0; worker < size(); ++worker) {
    std::ranges::copy(subtrees_of(part_of(shards, size(), worker)), std::back_inserter(subtrees));
    owners.resize(subtrees.size(), worker);
  }
  const size_t count = share_of(length).size();
  received_.resize(subtrees.size() * count);

  std::vector<Communicator::Outgoing> outgoing;
  std::vector<Communicator::Incoming> incoming;
  std::vector<float*> terms;
  size_t own = 0;
  for (const int owner : owners) {
    if (owner != rank()) {
      terms.push_back(received_.data() + terms.size() * count);
      incoming.push_back({owner, std::as_writable_bytes(std::span(terms.back(), count))});
      continue;
    }
    terms.push_back(slice(own, rank()).data());
    for (int other = 0; other < size(); ++other) {
      if (other != rank()) {
        outgoing.push_back({other, std::as_bytes(slice(own, other))});
      }
    }
    ++own;
  }
  exchange(outgoing, incoming);
  add_subtrees(subtrees, terms, count);
  std::copy_n(terms[0], count, total.begin() + share_of(length).begin);
  complete(total);
}

}  // namespace jobctl::trainer
