#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "common/base/time.hpp"
#include "trainer/model/shards.hpp"
#include "trainer/training/communicator.hpp"

namespace jobctl::trainer {

// What the workers do together. Every worker makes the same calls in the same order.
class Team {
 public:
  struct Patience {
    Seconds slow_after;  // then a missing worker is reported
    Seconds timeout;     // then the job ends
    std::function<void()> while_waiting;
  };

  Team(Communicator& workers, Patience patience)
      : workers_(workers), patience_(std::move(patience)) {}

  int rank() const { return workers_.rank(); }
  int size() const { return workers_.size(); }
  bool is_first() const { return rank() == 0; }
  Range share_of(int total) const { return part_of(total, size(), rank()); }

  // Completes "waiting for worker 2 ...".
  void set_occasion(std::string occasion) { occasion_ = std::move(occasion); }

  // Each worker has filled its share_of(all.size()); afterwards each has all.
  template <typename T>
  void complete(std::span<T> all) {
    complete_bytes(std::as_writable_bytes(all), sizeof(T));
  }

  template <typename T>
  std::vector<T> gather(const T& own) {
    std::vector<T> all(size(), own);
    complete(std::span(all));
    return all;
  }

  void copy_from_first(std::span<std::byte> bytes);

  // `sums` has a gradient for each of this worker's subtrees, and `total` gets the whole tree's.
  // Each worker finishes the tree for its share of the values, so the traffic of a worker does not
  // grow with their number.
  void add_gradients(int shards, std::span<float> sums, std::span<float> total);

 private:
  void complete_bytes(std::span<std::byte> all, size_t item_size);
  void exchange(const std::vector<Communicator::Outgoing>& outgoing,
                const std::vector<Communicator::Incoming>& incoming);

  Communicator& workers_;
  Patience patience_;
  std::string occasion_;
  std::vector<float> received_;
};

}  // namespace jobctl::trainer
