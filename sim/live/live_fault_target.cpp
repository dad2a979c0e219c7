#include "sim/live/live_fault_target.h"

#include <algorithm>

namespace seckill {
namespace {

using namespace std::chrono_literals;
using State = ThreadControl::State;

constexpr auto every_step = StepSet::all();
constexpr StepSet no_step{Step::renew};  // Steered all the same, so it holds after a sleep.
constexpr auto past_the_lease = 3ms;     // Redis counts in whole milliseconds.

bool in_play(const ThreadControl* control) {
  return control && control->state == State::held && !control->waited;
}

}  // namespace

LiveFaultTarget::LiveFaultTarget(Cluster& cluster, int user)
    : cluster_(cluster),
      user_(user),
      first_request_((user - 1) * cluster.sale().attempts),
      node_(cluster.sale().node_of(first_request_)) {}

std::optional<std::size_t> LiveFaultTarget::hold_victim(std::span<const AimedFault> faults) {
  if (!std::exchange(victim_sent_, true)) {
    if (std::ranges::find(faults, FaultKind::failover, &AimedFault::kind) != faults.end()) {
      cluster_.cut_replica(0);
    }
    victim_ = cluster_.send(first_request_, every_step);
    cluster_.settle(*victim_);
  }
  while (victim_) {
    if (victim_->assigned == no_request && cluster_.sale().asynchronous() && !at_consumer()) {
      if (victim_->outcome != Outcome::ordered) break;
      victim_ = &cluster_.consumer(node_);
      victim_->waited = false;
    }
    if (!in_play(victim_)) break;
    const auto fault = std::ranges::find(faults, victim_->step.load(), &AimedFault::step);
    if (fault != faults.end()) return fault - faults.begin();
    cluster_.advance(*victim_, every_step);
  }
  return std::nullopt;
}

void LiveFaultTarget::strike(const AimedFault& fault, bool last) {
  const auto& sale = cluster_.sale();
  // Held through a second stall, the rival would lose its lease to us, and not to a fault.
  if (stalls(fault.kind) && rival_moved_ && in_play(rival_)) cluster_.advance(*rival_, no_step);
  struck_ = victim_->events.actor();
  // Restarts go round the masters, so that two of them can empty a majority.
  const int master = fault.kind == FaultKind::restart ? masters_lost_++ % sale.masters() : 0;
  cluster_.strike(fault.kind, *victim_, master);
  if (fault.kind == FaultKind::lost_reply) cluster_.advance(*victim_, every_step);
  if (fault.kind == FaultKind::crash) {
    victim_ = nullptr;
    if (sale.node_of(first_request_ + 1) == node_) rival_ = nullptr;
  }
  send_rival();  // before the crowd takes every thread
  if (last) {
    cluster_.admit_other_buyers(user_);
    for (int node = 1; node <= sale.nodes; ++node) {
      if (node != node_) Cluster::set_free(cluster_.consumer(node));
    }
  }
  // After a crash, a short lease is waited out; the rival meets a long one, as a buyer would.
  if (stalls(fault.kind) || (fault.kind == FaultKind::crash && sale.lease() <= 1s)) {
    cluster_.let_pass(sale.lease() + past_the_lease);
  }
}

void LiveFaultTarget::send_rival() {
  if (cluster_.sale().attempts == 1 || rival_sent_) return;
  // A victim that has ended leaves its thread free, but its ThreadControl must stay its own.
  const bool same_node = cluster_.sale().nodes == 1 && cluster_.sale().threads > 1;
  rival_ = cluster_.send(first_request_ + 1, every_step, same_node ? 2 : 1);
  rival_sent_ = rival_ != nullptr;
  if (rival_ && rival_ == victim_) victim_ = nullptr;
}

void LiveFaultTarget::hold_rival() {
  if (!rival_ || std::exchange(rival_moved_, true)) return;
  if (cluster_.sale().nodes == 1 && cluster_.is_paused(node_)) resume();
  cluster_.settle(*rival_);
  for (bool counted = false; !counted && in_play(rival_);) {
    counted = rival_->step == Step::count_orders;
    cluster_.advance(*rival_, every_step);
  }
}

void LiveFaultTarget::resume() { cluster_.resume(struck_); }

void LiveFaultTarget::finish() {
  // Either may have to wait for the other's lock; those that do then run free, side by side.
  if (victim_ && at_consumer()) {
    if (in_play(victim_)) cluster_.advance(*victim_, no_step);
    victim_ = nullptr;
  }
  for (auto* control : {victim_, rival_}) {
    if (!control) continue;
    cluster_.settle(*control);
    if (in_play(control)) cluster_.advance(*control, no_step);
  }
  for (auto* control : {victim_, rival_}) {
    if (control) Cluster::set_free(*control);
  }
  for (auto* control : {victim_, rival_}) {
    if (control) cluster_.await_end(*control);
  }
}

}  // namespace seckill
