#include "sim/service/scheduler.h"

namespace seckill {
namespace {

const Racer& racer_at(std::span<const Racer> racers, int request) {
  return racers[static_cast<std::size_t>(request)];
}
ServiceMove move_of(std::span<const Racer> racers, int request) {
  return {request, racer_at(racers, request).at};
}

}  // namespace

ServiceMove move_without_preemption(std::span<const Racer> racers, int last) {
  if (last != no_request && racer_at(racers, last).can_move()) return move_of(racers, last);
  return move_of(racers,
                 static_cast<int>(std::ranges::find_if(racers, &Racer::can_move) - racers.begin()));
}

std::optional<ServiceMove> LockstepScheduler::choose(std::span<const Racer> racers, int last) {
  const int next = (last + 1) % static_cast<int>(racers.size());
  return move_without_preemption(racers, next);
}

std::optional<int> ReplayScheduler::expected() const {
  return moves_.empty() ? std::nullopt : std::optional(moves_.front().request);
}

std::optional<ServiceMove> ReplayScheduler::choose(std::span<const Racer> racers, int /*last*/) {
  if (moves_.empty() || moves_.front().request >= std::ssize(racers)) return std::nullopt;
  auto move = moves_.front();
  const auto& racer = racer_at(racers, move.request);
  if (!racer.can_move() || racer.at != move.at) return std::nullopt;
  moves_ = moves_.subspan(1);
  return move;
}

std::optional<ServiceMove> VictimScheduler::choose(std::span<const Racer> racers, int /*last*/) {
  const auto& victim = racers[0];
  if (phase_ == Phase::victim && victim.can_move()) {
    if (!stops_victim_(victim)) return move_of(racers, 0);
    phase_ = Phase::rival;
    if (fault_) return ServiceMove{0, victim.at, fault_, step_};
  }
  if (phase_ == Phase::rival && racers.size() > 1 && racers[1].can_move() &&
      !stops_rival_(racers[1]))
    return move_of(racers, 1);
  phase_ = Phase::finish;
  return move_without_preemption(racers, 0);
}

}  // namespace seckill
