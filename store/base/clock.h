#pragma once

#include <chrono>
#include <cstdint>

namespace seckill {

using Duration = std::chrono::microseconds;

// Whole milliseconds, as Redis counts them.
inline std::int64_t in_ms(Duration duration) {
  return std::chrono::duration_cast<std::chrono::milliseconds>(duration).count();
}

inline double in_seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

// Time as locks and flows see it: real in a node, virtual in the explorer.
class Clock {
 public:
  virtual ~Clock() = default;

  // Monotonic. Only the difference between two readings by one request has a meaning.
  virtual Duration now() = 0;
  // The sale's calendar time, in seconds since 1970.
  virtual std::int64_t unix_time() = 0;
  virtual void sleep(Duration duration) = 0;
};

}  // namespace seckill
