#include "sim/service/service_duel.h"

#include <algorithm>

namespace seckill {
namespace {

using namespace std::chrono_literals;
using Stop = Part::Stop;

constexpr auto longest_move = 5s;  // A request may be waiting on its held rival, in the database.
constexpr std::int64_t longest_real_lease_ms = 10'000;

// The command and its key. A value could be anything.
std::string summary_of(Passage passage) {
  if (passage.words[0] != "MULTI")
    passage.words.resize(std::min<std::size_t>(passage.words.size(), 2));
  return text_of(passage);
}

}  // namespace

std::optional<std::size_t> ServiceDuel::hold_victim(std::span<const AimedFault> faults) {
  const auto [kind, step] = faults.front();
  grants_together_ = step == Step::commit && !stage_.watch.habits().works_under_lock;
  // A restart closes the connection, so the command must have run by then.
  auto stop = kind == FaultKind::restart ? Stop::commit_reply : Stop::commit;
  if (grants_together_) stop = Stop::grant_reply;
  victim_ = &stage_.buyers.send_alone(first_request_, step == Step::release ? Stop::release : stop);
  stage_.buyers.await(30s, [&] { return victim_->is_held() || victim_->replied != never; });
  // It may answer first, and lock or unlock afterwards.
  stage_.buyers.await(victim_->told.outcome == Outcome::ordered ? longest_move : 0s, [&] {
    return victim_->is_held() || (victim_->granted && stage_.watch.holders_left().empty());
  });
  if (!victim_->is_held()) return std::nullopt;
  if (const auto lease = lease_left(); kind == FaultKind::slow && step == Step::commit &&
                                       (lease == ttl_forever || lease > longest_real_lease_ms)) {
    stage_.doubts.emplace_back(
        "slow@commit waits out the real lease, and this one is above 10 s; try pause");
    return std::nullopt;
  }
  if (grants_together_) {
    stage_.doubts.emplace_back(
        "the holder sends Redis nothing between its grant and its release, so the fault could not "
        "be "
        "aimed between its count and its commit; both grants went together instead");
  }
  return 0;
}

std::int64_t ServiceDuel::lease_left() const {
  const auto holders = stage_.watch.holders_left();
  if (holders.empty()) return ttl_no_key;
  return stage_.shop.proxy().call(holders[0]->key.first, {"PTTL", holders[0]->key.second}).number;
}

// Real leases run to hours, so we do to the key what its expiry would.
void ServiceDuel::end_lease() {
  auto& proxy = stage_.shop.proxy();
  for (auto* holder : stage_.watch.holders_left()) {
    const auto& [database, key] = holder->key;
    const auto ttl = proxy.call(database, {"PTTL", key}).number;
    if (ttl == ttl_forever) account_ += "; its lock has no expiry";
    if (ttl < 0) continue;
    account_ += "; we ended its lease ourselves";
    proxy.call(database, {"DEL", key});
    stage_.scribe.write(holder->actor, {stage_.scribe.now(),
                                        Mark::expire,
                                        {},
                                        fmt::format("{}ms", ttl),
                                        {},
                                        Probe{0, proxy.next_sequence(), ttl, ttl_no_key}});
    // A dead holder left its key behind when it died, and is judged as of then.
    if (!victim_->held->cut_off) holder->gone = stage_.scribe.now();
  }
}

void ServiceDuel::strike(const AimedFault& fault, bool /*last*/) {
  auto& shop = stage_.shop;
  const int node = victim_->actor.node;
  std::optional<Probe> place;
  if (fault.kind == FaultKind::restart) place = Probe{0, shop.proxy().next_sequence()};
  stage_.scribe.write(
      victim_->actor,
      {stage_.scribe.now(), Mark::fault, fault.step, name_of(fault.kind), {}, place});
  account_ = fmt::format("{} held buyer {}'s {}", Fault{fault.kind, fault.step}.text(),
                         victim_->actor.user, summary_of(*victim_->held));
  // A request that has answered and still works was alive when it was struck.
  if (victim_->replied != never) victim_->replied = stage_.scribe.now();
  stalled_ = stalls(fault.kind);
  if (fault.kind == FaultKind::slow && fault.step == Step::commit) {
    stage_.buyers.await(std::chrono::milliseconds(lease_left() + 20), [] { return false; });
  } else if (stalled_) {
    paused_ = fault.kind == FaultKind::pause;
    if (paused_) shop.process(node).stop();
    end_lease();
  } else if (fault.kind == FaultKind::crash) {
    shop.kill_node(node);
    victim_->replied = stage_.scribe.now();
    victim_->held->cut_off = true;
    victim_->let_go();
    end_lease();
    shop.start_node(node);
    shop.await_start(node);
  } else if (fault.kind == FaultKind::lost_reply) {
    victim_->held->cut_off = victim_->held->hold_reply = true;
    victim_->held->hold_command = false;
    stage_.buyers.await(longest_move, [&] { return victim_->held->done; });
    victim_->let_go();
  } else {
    for (auto* holder : stage_.watch.holders_left()) holder->gone = stage_.scribe.now();
    shop.restart_redis();
  }
}

void ServiceDuel::hold_rival() {
  if (stage_.sale.attempts == 1) {
    account_ += "; with one attempt there was no rival, so no race was tried";
    return;
  }
  if (stage_.sale.nodes == 1 && std::exchange(paused_, false)) stage_.shop.process(1).resume();
  rival_ = &stage_.buyers.send_alone(first_request_ + 1,
                                     grants_together_ ? Stop::grant_reply : Stop::after_grant);
  stage_.buyers.await(longest_move, [&] {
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

void ServiceDuel::resume() {
  if (std::exchange(paused_, false)) stage_.shop.process(victim_->actor.node).resume();
  if (stalled_) stage_.scribe.write(victim_->actor, {stage_.scribe.now(), Mark::resume});
}

void ServiceDuel::run_to_end(Part& part) const {
  part.let_go();
  stage_.buyers.await(longest_move,
                      [&] { return part.replied != never && (!part.held || part.held->done); });
}

void ServiceDuel::finish() {
  if (grants_together_ && rival_) rival_->let_go();
  run_to_end(*victim_);
  if (rival_) run_to_end(*rival_);
  stage_.buyers.await_quiet();
  stage_.buyers.end_scene();
}

}  // namespace seckill
