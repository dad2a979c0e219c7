// What each fault does to a service.
#include "sim/service/proxy/store_errors.h"
#include "sim/service/schedule_runner.h"

namespace seckill {

void ScheduleRunner::strike(int request, FaultKind kind, std::optional<Step> step) {
  auto& its = progress(request);
  const auto place = step == Step::renew ? "a renewal" : racer(request).place;
  // The reply may be on its way, while a worker in the same node has already made this call.
  if (learnt_.places_after_reply.contains(place)) {
    running_.await(
        longest_patience,
        [&] {
          look_at(request);
          return its.replied.has_value();
        },
        std::chrono::milliseconds(1));
  }
  if (!its.call || (strikes_call(kind) && step != Step::renew && its.call->result)) {
    log_.diverged = true;
    return;
  }
  if (step == Step::renew && !await_renewal(request)) return;
  its.struck = true;
  log_.struck_place = place;
  if (strikes_key(kind)) {
    for (const auto& lock : its.locks) remove_lock(request, lock, true);
  }
  log(request, Struck{kind, {0, ++sequence_}}, step);
  switch (kind) {
    case FaultKind::slow:
    case FaultKind::pause:
      return stall(request, kind, step);
    case FaultKind::crash:
      return crash(request);
    case FaultKind::lost_reply:
    case FaultKind::error_reply:
    case FaultKind::late_request:
      break;
    case FaultKind::evict:
      return;
    case FaultKind::restart:
      state_.empty_redis();
      for (auto& each : progress_) each.refused_by.clear();
      return;
    case FaultKind::failover:
      broken("a service is given only the faults that it takes");
  }
  auto& call = step == Step::renew ? its.renewal : its.call;
  strike_call(*call, request, kind);
  if (kind == FaultKind::late_request) its.late = std::exchange(call, nullptr);
  if (step == Step::renew) {
    resume(request);
    // Only time shows whether they go on.
    for (const auto& lock : std::set(its.locks)) watch_renewals(request, lock);
    if (!its.call) log_.doubt = client_gave_up;
    return;
  }
  if (call) return this->step(request);
  racer(request).state = State::running;
  its.last_heard = now();
}

void ScheduleRunner::strike_call(ProxiedCall& call, int request, FaultKind kind) {
  call.lose_reply = kind == FaultKind::lost_reply;
  call.drop_client = kind == FaultKind::late_request;
  if (call.drop_client && call.call.store == Store::sql) progress(request).in_transaction = false;
  if (kind != FaultKind::error_reply) return;
  call.substitute = call.call.store == Store::redis
                        ? busy_error(call.call)
                        : deadlock_error(running_.database()->dialect(), call.call,
                                         progress(request).in_transaction);
}

void ScheduleRunner::land_late_call(int request) {
  auto& its = progress(request);
  its.call = std::exchange(its.late, nullptr);
  watched_.at(its.call).by_background = false;
  stand_before(request, "the late " + label_of(its.call->call));
}

// Clients give up on a call that is held for seconds, so we end a lease and do not wait it out.
void ScheduleRunner::stall(int request, FaultKind kind, std::optional<Step> step) {
  auto& its = progress(request);
  its.stalled = true;
  const bool tests_unlock = log_.moves.back().tests_unlock;
  const auto outlives_stall = [&](const RedisKey& lock) {
    if (sale_.stall && lease_left(lock) > in_ms(*sale_.stall)) return true;
    if (kind != FaultKind::slow || step == Step::renew) return false;
    const auto renewal = renewal_of(request, lock);
    // By its release a holder has done its work, so there a lease may end unless we know better.
    return renewal == LearntBehaviour::Renewal::renewed ||
           (renewal == LearntBehaviour::Renewal::cannot_tell && step != Step::release);
  };
  for (int other = 0; other < size(); ++other) {
    const bool stands_still =
        other == request || (strikes_node(kind) && progress(other).node == its.node &&
                             racer(other).state != State::done);
    for (const auto& lock : stands_still ? progress(other).locks : std::set<RedisKey>{}) {
      if (!tests_unlock && outlives_stall(lock)) continue;
      if (lease_left(lock) >= 0) remove_lock(other, lock, false);
    }
  }
  if (strikes_node(kind) && paused_.insert(its.node).second) running_.process(its.node).stop();
  // A lease that we do not know of, such as one in a table, ends only if the time really passes.
  if (sale_.stall && !learnt_.locks.any() && racer(request).at_sql && racer(request).at_work())
    watch(*sale_.stall, [] { return false; });
}

void ScheduleRunner::crash(int request) {
  const int node = progress(request).node;
  running_.kill_node(node);
  paused_.erase(node);
  served_by_.erase(node);
  for (int other = 0; other < size(); ++other) {
    auto& its = progress(other);
    auto& state = racer(other).state;
    if (its.node != node || state == State::unsent || state == State::done) continue;
    its.died = true;
    its.in_transaction = false;
    its.call = its.late = its.renewal = nullptr;
    its.next_calls.clear();
    state = State::done;
    if (!its.replied)
      log_.responses.at(static_cast<std::size_t>(other)) = {0, "its node was killed"};
    log(other, LogEntry::Died{});
    end_leases(other);
    while (!its.work.empty()) hand_to_consumer(other);
  }
}

// A node is started again only when a request needs it, or the schedule has ended.
void ScheduleRunner::restart_nodes() {
  const auto began = now();
  age_pending_entries();
  running_.start_nodes();
  for (const auto& its : progress_) running_.take(its.died ? its.ticket : 0);
  log_.watched += now() - began;
}

void ScheduleRunner::resume(int request) {
  auto& its = progress(request);
  if (paused_.erase(its.node) > 0) running_.process(its.node).resume();
  if (std::exchange(its.stalled, false)) log(request, Resumed{});
  if (const auto renewal = std::exchange(its.renewal, nullptr)) let_go(renewal);
}

}  // namespace seckill
