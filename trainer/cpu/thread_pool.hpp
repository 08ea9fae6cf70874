#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace jobctl::trainer {

// Threads take tasks as they come free, so a task's result must not depend on its thread.
class ThreadPool {
 public:
  using Task = std::function<void(int task, int thread)>;

  // The caller is one of the threads.
  explicit ThreadPool(int threads);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int size() const { return static_cast<int>(helpers_.size()) + 1; }
  // Runs tasks 0 to count - 1, and rethrows what one of them threw.
  void run(int count, const Task& task);

 private:
  void take_tasks(std::unique_lock<std::mutex>& lock, int thread);
  void close();

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable all_done_;
  const Task* task_ = nullptr;
  int count_ = 0;
  int taken_ = 0;
  int done_ = 0;
  bool is_closing_ = false;
  std::exception_ptr error_;
  std::vector<std::thread> helpers_;
};

}  // namespace jobctl::trainer
