#pragma once

#include <algorithm>

#include "store/base/duration.h"

namespace seckill::racing {

// We run calls one at a time, and a timer that waits for no reply may send them faster than that.
// Such a pile grows for ever. That of a long pipeline comes at once, and then shrinks.
class PileUp {
 public:
  static constexpr std::size_t most_calls = 20'000;  // No schedule can run more.

  // Takes the number of calls that wait.
  bool keeps_growing(std::int64_t calls, Duration now) {
    constexpr int most_growths = 5;
    if (calls > highest_ && now >= next_look_) {
      next_look_ = now + std::chrono::seconds(1);
      ++growths_;
    }
    highest_ = std::max(highest_, calls);
    return growths_ > most_growths;
  }

 private:
  std::int64_t highest_ = 500;
  Duration next_look_{};
  int growths_ = 0;
};

}  // namespace seckill::racing
