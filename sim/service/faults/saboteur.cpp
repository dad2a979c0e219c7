#include "sim/service/faults/saboteur.h"

#include "sim/service/stores/key_names.h"

namespace seckill::racing {

bool Saboteur::strike(Engine& engine, Actor& actor, const Option& place, const Strike& strike) {
  auto& scene = engine.scene();
  leases_.remember_values(scene.log);
  const auto standing = Standing::of(place, scene.log, known_, running_.database() != nullptr);
  if (!is_open_to(strike.fault, standing)) return false;
  const bool hits_renewal = strike.fault.step == Step::renew;
  auto* sender = hits_renewal ? leases_.await_renewal(engine, actor) : &actor;
  if (!sender) return false;
  scene.log.struck_place = hits_renewal ? "a renewal" : place.place;
  scene.cast.of(actor.request).was_struck = true;
  if (stalls(strike.fault.kind)) stalled_ = actor.name;
  is_probe_ = strike.is_probe;
  expect_upset(actor, place, strike.fault.kind);
  rule_of(strike.fault.kind)
      .strike({engine, system_, running_, state_, leases_, sale_, paused_nodes_, strike, actor,
               standing, *sender});
  // A waiter may have heard that a lease has ended.
  scene.take_in(system_.await_rest(), &actor, engine.now());
  return true;
}

// Many workers end on an error and leave it to their supervisor to start them again, and many
// clients of a broker never reconnect.
void Saboteur::expect_upset(const Actor& actor, const Option& place, FaultKind kind) {
  const bool is_on_broker =
      strikes_call(kind) && place.call && place.call->sent.store == Store::broker;
  if (is_on_broker && kind != FaultKind::error_reply) state_.restart_at_next_restore();
  std::set<int> nodes;
  for (int node = 1; node <= running_.roster().size(); ++node) {
    if (running_.roster().is_process(node) || (is_on_broker && node == actor.node))
      nodes.insert(node);
  }
  running_.excuse_deaths_of(nodes);
}

void Saboteur::before_move(Engine& engine, Actor& actor) {
  leases_.remember_values(engine.scene().log);
  if (!running_.is_running(actor.node)) restart_nodes(engine);
  if (paused_nodes_.erase(actor.node) > 0) running_.process(actor.node).resume();
  if (actor.name == stalled_) {
    stalled_.clear();
    engine.write(actor, Resumed{});
    engine.hold_renewals_of(no_request);
  }
  plant_key(engine, actor);
}

void Saboteur::plant_key(Engine& engine, const Actor& actor) {
  if (!to_plant_ || actor.calls.empty()) return;
  const auto& sent = actor.calls.front()->sent;
  const auto candidate = *to_plant_;
  const auto named = std::ranges::find(sent.keys, pattern_of(candidate.key.second), pattern_of);
  if (named == sent.keys.end() && (!sent.runs_script || sent.signature != candidate.acquire))
    return;
  to_plant_.reset();
  leases_.write_as_rival(engine, actor, candidate.key);
}

void Saboteur::restart_nodes(Engine& engine) {
  const auto began = engine.now();
  age_pending_entries();
  running_.allow_more_time(running_.service().start_timeout);
  system_.restart_nodes();
  running_.allow_more_time(engine.now() - began - running_.service().start_timeout);
  engine.scene().take_in(system_.await_rest(), nullptr, engine.now());
  engine.scene().log.waited += engine.now() - began;
}

// Some consumers take over an entry when it has been pending for long.
void Saboteur::age_pending_entries() {
  for (const auto& [database, key] : running_.streams())
    running_.redis().admin(database).eval(pending_entries_script(), {key}, {"age"});
  claims_when_aged_ = running_.claims();
}

bool Saboteur::clear_leftovers(Engine& engine, Duration quiet) {
  const auto& scene = engine.scene();
  for (const auto& actor : scene.cast.actors) {
    const int request = actor.request;
    if (request == no_request || scene.cast.is_unanswered(request) || scene.cast.has_call(request))
      continue;
    // An unlock may trail the reply.
    if (scene.debts.owes(request) && quiet < std::chrono::seconds(2)) continue;
    const auto held = leases_.held_by(engine, request);
    if (std::ranges::count(held, actor.node, [](const auto& row) { return row.second; }) == 0)
      continue;
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): the wait may remove the actor.
    const auto holder = actor;
    is_probe_ ? leases_.end_all(engine, holder) : leases_.clear_leftovers(engine, holder);
    return true;
  }
  return false;
}

bool Saboteur::at_standstill(Engine& engine, Duration quiet) {
  const auto& scene = engine.scene();
  if (!scene.log.has_fault()) return leases_.remove_rivals_keys(&engine);
  if (!paused_nodes_.empty()) {
    for (const int node : std::exchange(paused_nodes_, {})) running_.process(node).resume();
    return true;
  }
  if (running_.lacks_nodes()) {
    restart_nodes(engine);
    return true;
  }
  // A late call may be the release, so it lands first.
  const auto is_late = [](const Actor& actor) {
    return actor.role == Actor::Role::late && !actor.calls.empty();
  };
  if (std::ranges::none_of(scene.cast.actors, is_late) && clear_leftovers(engine, quiet))
    return true;
  // An entry that a consumer is about to try again must not be offered to another.
  if (!claims_when_aged_ && quiet > std::chrono::milliseconds(300)) age_pending_entries();
  return false;
}

}  // namespace seckill::racing
