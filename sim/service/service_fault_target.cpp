#include "sim/service/service_fault_target.h"

#include <algorithm>

namespace seckill {
namespace {

using namespace std::chrono_literals;
using Stop = TrackedRequest::Stop;

constexpr auto longest_move = 5s;  // A request may be waiting on its held rival, in the database.
constexpr std::int64_t longest_real_lease_ms = 10'000;

// The command and its key. A value could be anything.
std::string summary_of(ProxiedCommand proxied) {
  if (proxied.words[0] != "MULTI")
    proxied.words.resize(std::min<std::size_t>(proxied.words.size(), 2));
  return text_of(proxied);
}

}  // namespace

std::optional<std::size_t> ServiceFaultTarget::hold_victim(std::span<const AimedFault> faults) {
  const auto [kind, step] = faults.front();
  grants_together_ = step == Step::commit && !context_.watch.learnt().works_under_lock;
  // A restart closes the connection, so the command must have run by then.
  auto stop = strikes_redis(kind) ? Stop::commit_reply : Stop::commit;
  if (grants_together_) stop = Stop::grant_reply;
  victim_ =
      &context_.buyers.send_alone(first_request_, step == Step::release ? Stop::release : stop);
  context_.buyers.await(30s, [&] { return victim_->is_held() || victim_->replied != never; });
  // It may answer first, and lock or unlock afterwards.
  context_.buyers.await(victim_->told.outcome == Outcome::ordered ? longest_move : 0s, [&] {
    return victim_->is_held() || (victim_->granted && context_.watch.holders_left().empty());
  });
  if (!victim_->is_held()) return std::nullopt;
  if (const auto lease = lease_left(); kind == FaultKind::slow && step == Step::commit && !stall_ &&
                                       (lease == ttl_forever || lease > longest_real_lease_ms)) {
    context_.doubts.emplace_back(
        "slow@commit waits out the real lease, and this one is above 10 s; try pause");
    return std::nullopt;
  }
  if (grants_together_) {
    context_.doubts.emplace_back(
        "the holder sends Redis nothing between its grant and its release, so the fault could not "
        "be "
        "aimed between its count and its commit; both grants went together instead");
  }
  return 0;
}

std::int64_t ServiceFaultTarget::lease_left() const {
  const auto holders = context_.watch.holders_left();
  if (holders.empty()) return ttl_no_key;
  return context_.running.proxy()
      .call(holders[0]->key.first, {"PTTL", holders[0]->key.second})
      .number;
}

void ServiceFaultTarget::wait_out_stall() const {
  if (stall_) context_.buyers.await(*stall_, [] { return false; });
}

// Real leases run to hours, so we do to the key what its expiry would.
void ServiceFaultTarget::end_lease() {
  auto& proxy = context_.running.proxy();
  for (auto* holder : context_.watch.holders_left()) {
    const auto& [database, key] = holder->key;
    const auto ttl = proxy.call(database, {"PTTL", key}).number;
    if (ttl == ttl_forever) account_ += "; its lock has no expiry";
    if (ttl < 0) continue;
    account_ += "; we ended its lease ourselves";
    proxy.call(database, {"DEL", key});
    const KeyChange ended{{0, proxy.next_sequence()}, ttl, ttl_no_key};
    context_.history.write(holder->actor, {context_.history.now(), LeaseShortened{ended}});
    // A dead holder left its key behind when it died, and is judged as of then.
    if (!victim_->held->cut_off) holder->gone = context_.history.now();
  }
}

void ServiceFaultTarget::strike(const AimedFault& fault, bool /*last*/) {
  auto& running = context_.running;
  const int node = victim_->actor.node;
  const RedisPlace place{0, running.proxy().next_sequence()};
  context_.history.write(victim_->actor,
                         {context_.history.now(), Struck{fault.kind, place}, fault.step});
  account_ = fmt::format("{} held buyer {}'s {}", Fault{fault.kind, fault.step}.text(),
                         victim_->actor.user, summary_of(*victim_->held));
  // A request that has answered and still works was alive when it was struck.
  if (victim_->replied != never) victim_->replied = context_.history.now();
  stalled_ = stalls(fault.kind);
  switch (fault.kind) {
    case FaultKind::slow:
      if (stall_) return wait_out_stall();
      if (fault.step != Step::commit) return end_lease();
      context_.buyers.await(std::chrono::milliseconds(lease_left() + 20), [] { return false; });
      return;
    case FaultKind::pause:
      paused_ = true;
      running.process(node).stop();
      return stall_ ? wait_out_stall() : end_lease();
    case FaultKind::crash:
      running.kill_node(node);
      victim_->replied = context_.history.now();
      victim_->held->cut_off = true;
      victim_->let_go();
      end_lease();
      running.start_node(node);
      return running.await_start(node);
    case FaultKind::lost_reply:
      victim_->held->cut_off = victim_->held->hold_reply = true;
      victim_->held->hold_command = false;
      context_.buyers.await(longest_move, [&] { return victim_->held->done; });
      return victim_->let_go();
    case FaultKind::restart:
      for (auto* holder : context_.watch.holders_left()) holder->gone = context_.history.now();
      return running.restart_redis();
    case FaultKind::failover:
      broken("a service is given only the faults that it takes");
  }
}

void ServiceFaultTarget::hold_rival() {
  if (context_.sale.attempts == 1) {
    account_ += "; with one attempt there was no rival, so no race was tried";
    return;
  }
  if (context_.sale.nodes == 1 && std::exchange(paused_, false))
    context_.running.process(1).resume();
  rival_ = &context_.buyers.send_alone(first_request_ + 1,
                                       grants_together_ ? Stop::grant_reply : Stop::after_grant);
  context_.buyers.await(longest_move, [&] {
    if (rival_->is_held() || rival_->refused) return true;
    return rival_->replied != never && !rival_->granted && rival_->told.outcome != Outcome::ordered;
  });
  if (rival_->granted) {
    account_ += "; a rival took the lock";
  } else {
    account_ += rival_->refused ? "; a rival was refused the lock"
                                : "; the rival never reached the lock, so no race for it was tried";
  }
}

void ServiceFaultTarget::resume() {
  if (std::exchange(paused_, false)) context_.running.process(victim_->actor.node).resume();
  if (stalled_) context_.history.write(victim_->actor, {context_.history.now(), Resumed{}});
}

void ServiceFaultTarget::run_to_end(TrackedRequest& request) const {
  request.let_go();
  context_.buyers.await(longest_move, [&] {
    return request.replied != never && (!request.held || request.held->done);
  });
}

void ServiceFaultTarget::finish() {
  if (grants_together_ && rival_) rival_->let_go();
  run_to_end(*victim_);
  if (rival_) run_to_end(*rival_);
  context_.buyers.await_quiet();
  context_.buyers.end_scene();
}

}  // namespace seckill
