#pragma once

#include "sim/service/engine/debts.h"
#include "sim/service/engine/schedule_log.h"

namespace seckill::racing {

// Gives each call to the actor that sent it. A call that arrives before the next rest was caused by
// the last move, so it is the mover's, unless that move has woken an actor that was waiting, or a
// timer has fired just then.
class Attribution {
 public:
  Attribution(const Habits& habits, const SchedulePlan& plan, Cast& cast, Debts& debts,
              Lessons& lessons)
      : habits_(habits), plan_(plan), cast_(cast), debts_(debts), lessons_(lessons) {}

  // `mover` is null if the calls came while we made no move.
  void assign(std::vector<CallPtr> calls, Actor* mover);
  // A store has answered a call that no scheduled actor waits for. If it brings work, a new
  // consumer has it.
  void assign_answer(const CallPtr& call, Actor* cause);
  // The actor has found work with this call. Returns false if no request has left any there.
  bool take_up_work(Actor& actor, const Call& call);
  // A new actor, for the same request as its parent.
  Actor& add_child(Actor& parent, Actor::Role role, int node);

 private:
  std::optional<int> claim_of(const Actor& actor, const Call& call, const Actor* mover) const;
  std::optional<int> timers_claim_of(const Actor& timer, const Call& call, bool is_mover) const;
  bool is_timers(const Actor& actor, const Call& call, bool is_mover, bool is_usual) const;
  void give(Actor& actor, const CallPtr& call, const Actor* mover);
  void assign_by_claims(std::vector<CallPtr> calls, Actor* mover);
  void assign_unclaimed(const CallPtr& call, Actor* mover);
  Actor* parent_of_side_call(const Call& call, Actor* mover);
  Actor& add_background(int node);

  const SchedulePlan::Request& planned(int request) const {
    return plan_.requests.at(static_cast<std::size_t>(request));
  }
  bool is_sent_by_requests(const std::string& form) const;
  bool only_looks_for_work(const Actor& timer, const Call& call) const;
  // The request whose lease this call may renew, or no_request.
  int renewed_by(const Call& call, bool is_unprompted = false) const;

  const Habits& habits_;
  const SchedulePlan& plan_;
  Cast& cast_;
  Debts& debts_;
  Lessons& lessons_;
};

}  // namespace seckill::racing
