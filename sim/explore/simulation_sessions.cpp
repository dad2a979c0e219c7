// Calls on MySQL or ZooKeeper, and what faults and time do to their sessions.
#include "sim/explore/simulation.h"

namespace seckill {

Number Simulation::call_lock_server(World& world, ThreadId who, Number point) {
  const auto& action = programs_.at(point);
  const auto fault = std::exchange(call_fault_, std::nullopt);
  const auto record = [&](const Reply& reply, const std::optional<KeyChange>& change) {
    recorder_->write(who,
                     operation_of(action.step, action.command, reply, change, sale_.lock->store),
                     action.step);
  };
  if (fault == FaultKind::error_reply) {
    if (recorder_) record(refusal_by(sale_.lock->store), {});
    return Stores::failed;
  }
  const auto called = stores_.call_lock_server(world.common.sessions, point, action);
  world.common.sessions = called.state;
  seen_.add(Seen::redis_lock_used);
  auto change = key_change_of({{}, called.holder, called.gave_back}, owns_key(world, who, 0));
  if (change) observe_key(world, who, action, *change);
  const auto reply = fault ? Stores::lost_reply : called.reply;
  if (recorder_ && change) change->place = recorder_->next_place(0);
  if (recorder_) record(stores_.reply(reply), change);
  return reply;
}

// The node stands still for `pause`, or has died if there is none.
void Simulation::fall_silent(World& world, int node, std::optional<Ms> pause) {
  auto ttl = ttl_after_silence(sale_.lock->store, sale_.lease(), !pause);
  if (!sale_.has_lock_server() || ttl == ttl_forever) return;
  if (pause && *pause > safe_silence(ttl)) ttl = std::min<std::int64_t>(ttl, *pause);
  for (int request = 0; request < sale_.requests(); ++request) {
    if (sale_.node_of(request) == node && world.request(request).self.live() &&
        owns_key(world, {Role::request, request}, 0))
      fade(world, request, {{}, ttl_forever, ttl});
  }
  if (pause && *pause < ttl) return;  // Its heartbeats will go on in time.
  world.common.sessions =
      stores_.fall_silent(world.common.sessions, sale_.node_uuid(node, world.node(node).life), ttl);
}

void Simulation::age_sessions(World& world, Ms ms) {
  for (int user = 1; user <= sale_.users; ++user) {
    auto& owner = lock_of(world, user, 0).owner;
    const auto ttl = lease_left(world, 0, user);
    if (owner == no_request || ttl == ttl_forever || ttl > ms) continue;
    const bool is_alive = world.request(owner).self.live();
    seen_.add(Seen::lease_ended, is_alive);
    if (is_alive) fade(world, owner, {{}, 0, ttl_no_key});
    owner = no_request;
  }
  world.common.sessions = stores_.sessions_after(world.common.sessions, ms);
}

void Simulation::restart_lock_server(World& world) {
  if (survives_restart(sale_.lock->store)) return;
  world.common.sessions = Stores::no_sessions;
  for (auto& lock : world.locks) lock.restart();
}

void Simulation::fade(World& world, int request, KeyChange change) {
  lock_of(world, sale_.user_of(request), 0).observe(request, change, Access::write);
  if (!recorder_) return;
  change.place = recorder_->next_place(0);
  recorder_->write({Role::request, request}, SessionFading{change});
}

}  // namespace seckill
