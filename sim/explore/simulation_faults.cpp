// What faults and the passing of time do to a world.
#include "sim/explore/simulation.h"

namespace seckill {

FindingSet Simulation::strike(World& world, ThreadId who, FaultKind kind, int master) {
  auto& victim = begin_move(world, who);
  const int node = node_of(sale_, who);
  if (recorder_) recorder_->fault(who, kind, programs_.at(victim.at).step, master);
  for (int number = 0; number < sale_.requests(); ++number) {
    const bool hit = strikes_redis(kind) || (strikes_node(kind) && sale_.node_of(number) == node) ||
                     who == ThreadId{Role::request, number};
    if (hit && world.request(number).self.live()) world.request(number).struck = true;
  }
  // A failover was paid for when its replica was cut off.
  if (!needs_replica(kind)) --world.common.faults_left;
  const auto lease = static_cast<Ms>(in_ms(sale_.lease()));
  switch (kind) {
    case FaultKind::slow:
      victim.wait = lease;
      break;
    case FaultKind::pause:
      world.node(node).pause = lease;
      break;
    case FaultKind::crash:
      crash(world, node);
      break;
    case FaultKind::lost_reply:
      break;  // It takes effect in the victim's step, which follows at once.
    case FaultKind::restart:
    case FaultKind::failover:
      replace_master(world, master, kind);
      break;
  }
  return found_;
}

void Simulation::crash(World& world, int node) {
  for (int number = node - 1; number < sale_.requests(); number += sale_.nodes) {
    if (world.request(number).self.live()) end_request(world, number, {Outcome::unknown}, 0);
  }
  // A new consumer looks for work at once.
  world.node(node) = {.consumer = {},
                      .life = static_cast<std::uint16_t>(world.node(node).life + 1),
                      .has_work = sale_.asynchronous()};
}

void Simulation::cut_replica(World& world, int master) {
  --world.common.faults_left;
  world.replica(master) = world.master(master);
  for (int user = 1; user <= sale_.users; ++user) lock_of(world, user, master).cut_replica();
  if (recorder_) recorder_->write({Role::harness}, ReplicaCut{recorder_->next_place(master)});
}

void Simulation::replace_master(World& world, int master, FaultKind kind) {
  const bool promotes = needs_replica(kind);
  world.master(master) =
      promotes ? std::exchange(world.replica(master), World::no_replica) : Stores::empty_keyspace;
  for (int user = 1; user <= sale_.users; ++user) {
    auto& lock = lock_of(world, user, master);
    promotes ? lock.promote_replica() : lock.restart();
  }
  // As live: the first master's id counter now repeats, and the ids must not.
  if (master == 0) ++world.common.seconds_skipped;
}

Ms Simulation::next_deadline(const World& world) const {
  Ms soonest = 0;
  const auto consider = [&](std::int64_t ms) {
    // A sale lasts 30 days, so a key that lives longer lives for good.
    constexpr std::int64_t horizon = 30LL * 86'400'000;
    if (ms > 0 && ms < horizon && (soonest == 0 || ms < soonest)) soonest = static_cast<Ms>(ms);
  };
  for (const auto& request : world.requests) {
    consider(request.self.wait);
    consider(request.timer.wait);
  }
  for (const auto& node : world.nodes) {
    consider(node.consumer.wait);
    consider(node.pause);
  }
  for (const auto master : world.common.masters) consider(stores_.keyspace(master).next_expiry());
  return soonest;
}

void Simulation::let_pass(World& world, Ms ms) {
  const auto count_down = [&](Ms& left) { left -= std::min(left, ms); };
  for (auto& request : world.requests) {
    count_down(request.self.wait);
    count_down(request.timer.wait);
    if (request.has_clock) request.clock += ms;
  }
  for (auto& node : world.nodes) {
    count_down(node.consumer.wait);
    count_down(node.pause);
  }
  for (int master = 0; master < sale_.masters(); ++master) {
    world.master(master) = stores_.after(world.master(master), ms);
    auto& replica = world.replica(master);
    if (replica != World::no_replica) replica = stores_.after(replica, ms);
    // Forgetting who owned a key that has gone lets more states coincide.
    for (int user = 1; user <= sale_.users; ++user) {
      auto& owner = lock_of(world, user, master).owner;
      if (owner != no_request && lease_left(world.master(master), user) == ttl_no_key)
        owner = no_request;
    }
  }
  if (recorder_) recorder_->let_pass(std::chrono::milliseconds(ms));
}

}  // namespace seckill
