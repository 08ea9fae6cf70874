#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "scheduler/store/database.hpp"
#include "scheduler/store/run_scores.hpp"
#include "scheduler/store/run_values.hpp"

namespace jobctl::store {

// It may be applied again after a commit that failed.
using Change = std::function<void(Database&)>;

// The database with its one writer. Changes are applied in order, and those that queue up while
// the disk is busy share one commit. A commit that fails, as on a full disk, is tried until it
// works, so nothing that depends on a change happens without it. For any thread.
class Store {
 public:
  explicit Store(fs::path file);
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store();

  // `on_durable` runs on the writer's thread, so it must be quick.
  void write(Change change, std::function<void()> on_durable = {});
  // Returns once all earlier changes are durable. Throws if a fresh try fails too.
  void flush();
  // Why commits fail; empty if they do not.
  std::string problem() const;
  // Grows with each commit.
  uint64_t revision() const;

  // A connection outside the pool, for a thread that must not wait for one.
  std::unique_ptr<Database> open_reader() const;
  // Calls `use` with a view of one moment. It may wait for a connection, so calls must not nest.
  template <typename Use>
  auto read(const Use& use) {
    const std::shared_ptr<Database> reader = borrow_reader();
    const Transaction moment(*reader);
    return use(*reader);
  }

  RunValues& run_values() { return run_values_; }
  RunScores& run_scores() { return run_scores_; }

 private:
  struct Pending {
    Change change;
    std::function<void()> on_durable;
  };

  void write_loop();
  std::string try_commit(const std::vector<Pending>& batch);
  void keep_reserve(bool commit_failed);
  std::shared_ptr<Database> borrow_reader();

  fs::path file_;
  Database writer_;
  bool has_reserve_ = false;
  RunValues run_values_;
  RunScores run_scores_;

  mutable std::mutex mutex_;
  std::condition_variable work_arrived_;
  std::condition_variable progressed_;
  std::vector<Pending> pending_;
  uint64_t accepted_ = 0;
  uint64_t durable_ = 0;
  uint64_t tries_begun_ = 0;
  uint64_t tries_ended_ = 0;
  bool hurry_ = false;
  std::string problem_;
  bool closing_ = false;
  std::condition_variable reader_returned_;
  std::vector<std::unique_ptr<Database>> idle_readers_;
  size_t readers_lent_ = 0;
  std::thread thread_;
};

}  // namespace jobctl::store
