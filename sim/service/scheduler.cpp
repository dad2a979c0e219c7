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

bool Racer::is_open_to(const Fault& fault) const {
  if (state != State::ready) return false;
  if (fault.step == Step::renew) return within_lock;
  if (fault.step && fault.step != step) return false;
  if (strikes_key(fault.kind)) return has_lock;
  if (!strikes_call(fault.kind)) return true;
  if (!access) return false;
  // A read that comes late changes nothing, and no database refuses to let go of a lock.
  if (fault.kind == FaultKind::late_request && access == Access::read) return false;
  const bool lets_go = access == Access::rollback || access == Access::unlock;
  return fault.kind != FaultKind::error_reply || !lets_go;
}

ServiceMove strike_of(const Fault& fault, std::span<const Racer> racers, int request) {
  const auto& victim = racer_at(racers, request);
  return {request, victim.at, fault.kind, fault.step ? fault.step : victim.step};
}

std::optional<ServiceMove> VictimScheduler::choose(std::span<const Racer> racers, int /*last*/) {
  const auto rival_that_goes_on = [&](const Stop& stops) {
    for (int rival = 0; rival < std::ssize(racers); ++rival) {
      const auto& one = racer_at(racers, rival);
      if (rival != plan_.victim && one.can_move() && !stops(one)) return rival;
    }
    return no_request;
  };
  const auto& victim = racer_at(racers, plan_.victim);
  if (plan_.rivals_go_first && victim.state == Racer::State::unsent) {
    if (const int rival = rival_that_goes_on(Plan{}.stops_rival); rival != no_request)
      return move_of(racers, rival);
  }
  if (phase_ == Phase::victim && victim.can_move()) {
    if (!plan_.stops_victim(victim)) return move_of(racers, plan_.victim);
    // A fault on a call does not hold its victim up, so the rivals meet what that leaves behind.
    const bool goes_on =
        plan_.fault && strikes_call(plan_.fault->kind) && plan_.fault->step != Step::renew;
    phase_ = goes_on ? Phase::finish : Phase::rival;
    if (plan_.fault) {
      auto move = strike_of(*plan_.fault, racers, plan_.victim);
      move.tests_unlock = plan_.tests_unlock;
      move.with_stand_in = plan_.with_stand_in;
      return move;
    }
  }
  if (phase_ == Phase::rival) {
    if (const int rival = rival_that_goes_on(plan_.stops_rival); rival != no_request)
      return move_of(racers, rival);
  }
  auto move = move_without_preemption(racers, plan_.victim);
  move.with_others = std::exchange(phase_, Phase::finish) == Phase::rival && plan_.finish_together;
  return move;
}

}  // namespace seckill
