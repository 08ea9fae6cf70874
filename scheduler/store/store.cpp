#include "scheduler/store/store.hpp"

#include <fcntl.h>

#include <algorithm>
#include <utility>

#include "common/base/error.hpp"
#include "scheduler/store/damage.hpp"
#include "scheduler/store/schema.hpp"

namespace jobctl::store {

Store::Store(fs::path file)
    : file_(expect_no_stray_log(std::move(file))), writer_(file_, Database::Access::write) {
  RunCounter::expect_all_runs(file_, writer_);
  migrate(writer_);
  keep_reserve(false);
  thread_ = std::thread([this] { write_loop(); });
}

Store::~Store() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  work_arrived_.notify_one();
  thread_.join();
}

void Store::write(Change change, std::function<void()> on_durable) {
  {
    const std::lock_guard lock(mutex_);
    pending_.push_back({std::move(change), std::move(on_durable)});
    ++accepted_;
  }
  work_arrived_.notify_one();
}

void Store::flush() {
  std::unique_lock lock(mutex_);
  const uint64_t awaited = accepted_;
  // Two, since the first failure gives up the reserve.
  const uint64_t last_try = tries_begun_ + 2;
  while (durable_ < awaited && tries_ended_ < last_try) {
    hurry_ = true;
    work_arrived_.notify_one();
    progressed_.wait(lock);
  }
  if (durable_ < awaited) {
    throw failure(
        "{}{}", problem_,
        damage_of(file_).empty() ? ". What you asked for takes effect once it can be written" : "");
  }
}

std::string Store::problem() const {
  const std::lock_guard lock(mutex_);
  return problem_.empty() ? damage_of(file_) : problem_;
}

uint64_t Store::revision() const {
  const std::lock_guard lock(mutex_);
  return durable_;
}

void Store::write_loop() {
  RunCounter counter(file_);
  std::vector<Pending> batch;
  std::unique_lock lock(mutex_);
  while (true) {
    work_arrived_.wait(lock, [&] { return closing_ || !pending_.empty() || !batch.empty(); });
    std::ranges::move(std::exchange(pending_, {}), std::back_inserter(batch));
    if (batch.empty()) {
      return;
    }
    const uint64_t reached = accepted_;
    ++tries_begun_;
    hurry_ = false;
    lock.unlock();
    std::string problem = try_commit(batch);
    if (problem.empty()) {
      counter.note(writer_);
      for (const Pending& done : std::exchange(batch, {})) {
        if (done.on_durable) {
          done.on_durable();
        }
      }
    }
    keep_reserve(!problem.empty());
    lock.lock();
    ++tries_ended_;
    problem_ = std::move(problem);
    durable_ = problem_.empty() ? reached : durable_;
    progressed_.notify_all();
    if (!problem_.empty()) {
      work_arrived_.wait_for(lock, std::chrono::seconds(1), [&] { return closing_ || hurry_; });
      if (closing_) {
        return;
      }
    }
  }
}

std::string Store::try_commit(const std::vector<Pending>& batch) {
  if (std::string damage = damage_of(file_); !damage.empty()) {
    return damage;
  }
  try {
    Transaction transaction(writer_);
    for (const Pending& pending : batch) {
      pending.change(writer_);
    }
    transaction.commit();
    return "";
  } catch (const std::exception& error) {
    return error.what();
  }
}

// Room that is given up when the disk is full, so that runs can still end and be removed.
void Store::keep_reserve(bool commit_failed) {
  constexpr off_t reserve_bytes = 4 << 20;
  if (!commit_failed && has_reserve_) {
    return;
  }
  const fs::path reserve = file_.parent_path() / "reserved-space";
  std::error_code error;
  has_reserve_ = false;
  if (commit_failed) {
    fs::remove(reserve, error);
  } else if (fs::space(file_, error).available > 2 * reserve_bytes) {
    const Fd file(::open(reserve.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    has_reserve_ = ::fallocate(file.get(), 0, 0, reserve_bytes) == 0 || errno == EOPNOTSUPP;
  }
}

std::unique_ptr<Database> Store::open_reader() const {
  return std::make_unique<Database>(file_, Database::Access::read);
}

std::shared_ptr<Database> Store::borrow_reader() {
  // Each costs descriptors and cache, and a thousand waiting clients may wake at once.
  constexpr size_t most_readers = 6;
  std::unique_lock lock(mutex_);
  reader_returned_.wait(lock, [&] { return readers_lent_ < most_readers; });
  if (idle_readers_.empty()) {
    idle_readers_.push_back(open_reader());
  }
  Database* const reader = idle_readers_.back().release();
  idle_readers_.pop_back();
  ++readers_lent_;
  return {reader, [this](Database* returned) {
            const std::lock_guard guard(mutex_);
            idle_readers_.emplace_back(returned);
            --readers_lent_;
            reader_returned_.notify_one();
          }};
}

}  // namespace jobctl::store
