// What each fault does to a service.
#include "sim/service/schedule_runner.h"

namespace seckill {

void ScheduleRunner::strike(int request, FaultKind kind, Step step) {
  constexpr std::int64_t longest_real_lease_ms = 10'000;
  auto& its = progress(request);
  if (!its.call) {
    log_.diverged = true;
    return;
  }
  const bool waits_out_lease = kind == FaultKind::slow && step == Step::commit && !sale_.stall;
  if (const auto lease = lease_left(request); waits_out_lease && lease > longest_real_lease_ms) {
    log_.doubt =
        "slow@commit waits out the real lease, and this one is above 10 s; try pause, or --stall";
    return;
  }
  log(request, Struck{kind, {0, ++sequence_}}, step);
  switch (kind) {
    case FaultKind::slow:
    case FaultKind::pause:
      return stall(request, kind, step);
    case FaultKind::crash:
      return crash(request);
    case FaultKind::lost_reply:
      its.call->lose_reply = true;
      return this->step(request);
    case FaultKind::restart:
      state_.empty_redis();
      for (auto& each : progress_) each.refused_by.clear();
      return;
    case FaultKind::error_reply:
    case FaultKind::late_request:
    case FaultKind::evict:
    case FaultKind::failover:
      broken("a service is given only the faults that it takes");
  }
}

void ScheduleRunner::stall(int request, FaultKind kind, Step step) {
  auto& its = progress(request);
  const int node = entrant(request).node;
  its.stalled = true;
  its.paused = strikes_node(kind);
  if (its.paused) running_.process(node).stop();
  // Our own test of the unlock ends the lease whatever --stall says.
  const auto is_this = [&](const Fault& fault) {
    return fault.kind == kind && fault.step.value_or(Step::commit) == step;
  };
  if (sale_.stall && std::ranges::any_of(sale_.faults, is_this)) {
    running_.let_pass(*sale_.stall);
  } else if (kind == FaultKind::slow && step == Step::commit) {
    // Only a real wait shows whether anything renews the lock.
    running_.let_pass(
        std::chrono::milliseconds(std::max<std::int64_t>(0, lease_left(request)) + 20));
  } else {
    end_leases(request);
  }
  if (std::ranges::count(log_.entrants, node, &Entrant::node) > 1 &&
      std::exchange(its.paused, false))
    running_.process(node).resume();
}

void ScheduleRunner::crash(int request) {
  auto& its = progress(request);
  running_.kill_node(entrant(request).node);
  its.died = true;
  its.call = nullptr;
  racer(request).state = State::done;
  if (!its.replied)
    log_.responses.at(static_cast<std::size_t>(request)) = {0, "its node was killed"};
  log(request, LogEntry::Died{});
  end_leases(request);
  running_.start_nodes();
  running_.take(its.ticket);
}

std::int64_t ScheduleRunner::lease_left(int request) {
  std::int64_t longest = ttl_no_key;
  for (const auto& [database, key] : progress(request).locks)
    longest = std::max(longest, read_keys({.database = database, .keys = {key}}).front().first);
  return longest;
}

// Real leases run to hours, so we do to each key what its expiry would.
void ScheduleRunner::end_leases(int request) {
  for (const auto& lock : progress(request).locks) {
    const auto ttl = read_keys({.database = lock.first, .keys = {lock.second}}).front().first;
    if (ttl < 0) continue;
    running_.redis().demand({"DEL", lock.second});
    log(request, LogEntry::LeaseCut{{lock, {{0, ++sequence_}, ttl, ttl_no_key}}});
  }
}

void ScheduleRunner::resume(int request) {
  auto& its = progress(request);
  if (std::exchange(its.paused, false)) running_.process(entrant(request).node).resume();
  if (std::exchange(its.stalled, false)) log(request, Resumed{});
}

}  // namespace seckill
