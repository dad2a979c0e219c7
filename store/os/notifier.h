#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <ctime>

#include "store/base/clock.h"

namespace seckill {

// Wakes those who wait for a condition. Unlike a condition variable it works in shared memory
// even when a waiter is stopped or killed.
class Notifier {
 public:
  // Call after making the condition true.
  void notify() {
    ++notifications_;
    syscall(SYS_futex, &notifications_, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
  }

  // For threads that another process watches over, and ends if the wait lasts too long.
  template <class Condition>
  void wait(const Condition& holds) {
    for (auto seen = notifications_.load(); !holds(); seen = notifications_.load())
      sleep(seen, nullptr);
  }

  // Returns whether the condition came true within `limit`.
  template <class Condition>
  bool wait_for(Duration limit, const Condition& holds) {
    const auto deadline = std::chrono::steady_clock::now() + limit;
    for (auto seen = notifications_.load(); !holds(); seen = notifications_.load()) {
      const auto left = (deadline - std::chrono::steady_clock::now()).count();
      if (left <= 0) return false;
      const timespec timeout{left / 1'000'000'000, left % 1'000'000'000};
      sleep(seen, &timeout);
    }
    return true;
  }

 private:
  void sleep(std::uint32_t seen, const timespec* timeout) {
    syscall(SYS_futex, &notifications_, FUTEX_WAIT, seen, timeout, nullptr, 0);
  }

  std::atomic<std::uint32_t> notifications_{0};
};

}  // namespace seckill
