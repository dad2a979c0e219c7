#include "sim/explore/recorder.h"

namespace seckill {

Actor Recorder::actor_of(ThreadId who) const {
  if (who.role == Role::harness) return {};
  if (who.role == Role::consumer) return {who.role, no_request, 0, who.index, sale_.threads + 1};
  const int thread = who.role == Role::timer ? sale_.threads + 2 : sale_.own_thread_of(who.index);
  return {who.role, who.index, sale_.user_of(who.index), sale_.node_of(who.index), thread};
}

void Recorder::write(ThreadId who, Event::What what, std::optional<Step> step) {
  if (listener) return listener->push_back({actor_of(who), {{}, std::move(what), step}});
  // Steps take no virtual time, but the audit needs their order, so each gets a microsecond.
  history_.write(actor_of(who), {++now_, std::move(what), step});
}

void Recorder::fault(ThreadId who, FaultKind kind, Step step, int master) {
  write(who,
        Struck{kind, strikes_redis(kind) ? next_place(master) : RedisPlace{master},
               strikes_redis(kind) && survives_restart(sale_.lock->store)},
        step);
  if (!stalls(kind)) return;
  if (strikes_node(kind)) {
    paused_.insert(node_of(sale_, who));
  } else {
    stalled_.insert(who);
  }
}

void Recorder::moves(ThreadId who) {
  if (stalled_.erase(who) + paused_.erase(node_of(sale_, who)) > 0) write(who, Resumed{});
}

}  // namespace seckill
