#pragma once

#include "sim/service/engine/options.h"

namespace seckill::racing {

// Some systems always have another move, and so never stand still. This says when to stop.
class Restlessness {
 public:
  enum class Ending : std::uint8_t {
    none,
    idle,       // All that is left is what the idle nodes do too.
    cut_short,  // An owed write has had its time, but something may still be waiting to make it.
    endless,    // The schedule cannot be judged.
  };

  // Call it before each move.
  Ending ending_of(const Scene& scene, const Options& options, Duration now);

 private:
  bool only_repeats(const Scene& scene, const Options& options, Duration now);
  bool is_livelocked(const Scene& scene, Duration now);

  std::size_t entries_read_ = 0;
  std::set<std::string> forms_;  // of the calls since the last change
  Duration last_news_{};
  Duration redoing_since_ = Duration::max();
};

}  // namespace seckill::racing
