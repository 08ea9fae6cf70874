#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

namespace jobctl::trainer {

// Moves bytes between workers. It never adds: the order of sums is not a library's to choose.
class Communicator {
 public:
  struct Outgoing {
    int to;
    std::span<const std::byte> bytes;
  };
  struct Incoming {
    int from;
    std::span<std::byte> bytes;
  };
  // Called over and over during a wait, with the workers that have not been heard from.
  using Waiting = std::function<void(const std::vector<int>& missing)>;

  virtual ~Communicator() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  // Among the workers on this machine.
  virtual int local_rank() const = 0;
  virtual int local_size() const = 0;

  // Returns when all have been sent and received. Messages between two workers keep their order.
  virtual void exchange(const std::vector<Outgoing>& outgoing,
                        const std::vector<Incoming>& incoming, const Waiting& waiting) = 0;
  // Ends the other workers, which may be waiting for this one.
  virtual void abort(int status) = 0;
};

class SingleWorker final : public Communicator {
 public:
  int rank() const override { return 0; }
  int size() const override { return 1; }
  int local_rank() const override { return 0; }
  int local_size() const override { return 1; }
  void exchange(const std::vector<Outgoing>& /*outgoing*/,
                const std::vector<Incoming>& /*incoming*/, const Waiting& /*waiting*/) override {}
  void abort(int /*status*/) override {}
};

}  // namespace jobctl::trainer
