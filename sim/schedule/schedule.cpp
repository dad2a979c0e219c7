#include "sim/schedule/schedule.h"

#include "store/os/interrupt.h"

namespace seckill {

std::optional<std::string> follow(const Schedule& schedule, Follower& engine) {
  for (std::size_t i = 0; i < schedule.size(); ++i) {
    check_interrupt();
    const auto& move = schedule[i];
    const auto diverged = [&](std::string_view expected, std::string_view found) {
      return fmt::format(
          "the replay diverged at step {} of {}: {} {} should be at '{}', but is at '{}'", i + 1,
          schedule.size(), row_of(roles, move.role).name, move.index, expected, found);
    };
    if (move.kind == Move::Kind::step || move.kind == Move::Kind::fault) {
      const auto before = engine.position(move);
      if (before != name_of(move.step)) return diverged(name_of(move.step), before);
    }
    engine.make(move);
    if (move.then.empty()) continue;
    if (const auto after = engine.position(move); after != move.then)
      return diverged(move.then, after);
  }
  if (engine.at_rest()) return std::nullopt;
  return fmt::format("the replay diverged at step {}: the schedule ends while the sale goes on",
                     schedule.size());
}

}  // namespace seckill
