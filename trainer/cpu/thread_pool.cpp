#include "trainer/cpu/thread_pool.hpp"

#include <utility>

#include "common/base/error.hpp"

namespace jobctl::trainer {

ThreadPool::ThreadPool(int threads) {
  try {
    for (int thread = 1; thread < threads; ++thread) {
      helpers_.emplace_back([this, thread] {
        std::unique_lock lock(mutex_);
        while (!is_closing_) {
          has_work_.wait(lock, [&] { return is_closing_ || taken_ < count_; });
          take_tasks(lock, thread);
        }
      });
    }
  } catch (const std::system_error& error) {
    close();
    throw failure("cannot start {} threads: {}; lower --threads", threads, error.what());
  }
}

ThreadPool::~ThreadPool() {
  close();
}

void ThreadPool::close() {
  {
    const std::lock_guard lock(mutex_);
    is_closing_ = true;
  }
  has_work_.notify_all();
  for (std::thread& helper : helpers_) {
    helper.join();
  }
}

void ThreadPool::run(int count, const Task& task) {
  std::unique_lock lock(mutex_);
  task_ = &task;
  count_ = count;
  taken_ = done_ = 0;
  if (count > 1) {
    has_work_.notify_all();
  }
  take_tasks(lock, 0);
  all_done_.wait(lock, [&] { return done_ == count_; });
  if (error_) {
    std::rethrow_exception(std::exchange(error_, nullptr));
  }
}

void ThreadPool::take_tasks(std::unique_lock<std::mutex>& lock, int thread) {
  while (taken_ < count_) {
    const int index = taken_++;
    lock.unlock();
    try {
      (*task_)(index, thread);
      lock.lock();
    } catch (...) {
      lock.lock();
      error_ = std::current_exception();
    }
    if (++done_ == count_) {
      all_done_.notify_one();
    }
  }
}

}  // namespace jobctl::trainer
