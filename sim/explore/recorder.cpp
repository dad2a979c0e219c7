#include "sim/explore/recorder.h"

namespace seckill {

EventBuffer& Recorder::of(ThreadId who) {
  lines_ += events_.take();
  if (who.role == Role::harness) {
    events_.open({});
  } else if (who.role == Role::consumer) {
    events_.open({who.role, no_request, 0, who.index, sale_.threads + 1});
  } else {
    events_.open({who.role, who.index, sale_.user_of(who.index), sale_.node_of(who.index),
                  who.role == Role::timer ? sale_.threads + 2 : sale_.own_thread_of(who.index)});
  }
  return events_;
}

void Recorder::fault(ThreadId who, FaultKind kind, Step step, int master) {
  std::optional<KeyChange> place;
  if (strikes_redis(kind)) place = KeyChange{master, next_sequence()};
  of(who).add({now(), Mark::fault, step, name_of(kind), {}, place});
  if (kind == FaultKind::slow) stalled_.insert(who);
  if (kind == FaultKind::pause) paused_.insert(node_of(sale_, who));
}

void Recorder::cut(int master) {
  of({Role::harness})
      .add({.at = now(), .mark = Mark::cut, .key_change = KeyChange{master, next_sequence()}});
}

void Recorder::moves(ThreadId who) {
  if (stalled_.erase(who) + paused_.erase(node_of(sale_, who)) > 0) mark(who, Mark::resume);
}

std::string Recorder::lines() { return lines_ += events_.take(); }

}  // namespace seckill
