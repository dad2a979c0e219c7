#pragma once

#include <sched.h>

#include <array>
#include <exception>
#include <functional>
#include <mutex>
#include <span>
#include <vector>

#include "store/os/notifier.h"

namespace seckill {

// Lets a node's threads share one trip to a store. Each hands in a job and blocks; the first of a
// batch carries the whole batch. Jobs are never reordered within a thread, and each takes effect
// between its caller's call and return, so every race stays possible.
template <class Job>
class Batcher {
 public:
  explicit Batcher(std::function<void(std::span<Job* const>)> carry) : carry_(std::move(carry)) {}

  // Thread-safe. What `carry` throws is thrown to this batch and to all later ones.
  void run(Job& job) {
    std::unique_lock lock(mutex_);
    waiting_.push_back(&job);
    const bool first = waiting_.size() == 1;
    const auto batch = gathering_;
    lock.unlock();
    if (first) {
      carry_batch(batch);
    } else {
      notifier_of(batch).wait([&] { return carried_ > batch; });
    }
    if (failed_) std::rethrow_exception(failure_);
  }

 private:
  void carry_batch(std::uint64_t batch) {
    if (batch > 0) notifier_of(batch - 1).wait([&] { return carried_ >= batch; });
    sched_yield();  // Threads that are ready to run may be about to join.
    {
      const std::lock_guard lock(mutex_);
      carrying_.swap(waiting_);
      ++gathering_;
    }
    try {
      if (!failed_) carry_(carrying_);
    } catch (...) {
      failure_ = std::current_exception();
      failed_ = true;
    }
    carrying_.clear();
    carried_ = batch + 1;
    notifier_of(batch).notify();
  }

  Notifier& notifier_of(std::uint64_t batch) { return notifiers_.at(batch % 2); }

  std::function<void(std::span<Job* const>)> carry_;
  std::mutex mutex_;
  std::vector<Job*> waiting_, carrying_;
  std::uint64_t gathering_ = 0;
  std::atomic<std::uint64_t> carried_{0};
  std::array<Notifier, 2> notifiers_;
  std::exception_ptr failure_;
  std::atomic<bool> failed_{false};
};

}  // namespace seckill
