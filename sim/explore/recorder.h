#pragma once

#include <set>

#include "sim/explore/world.h"
#include "sim/history/event_buffer.h"
#include "sim/sale/sale.h"

namespace seckill {

// Writes the history of one simulated schedule, in the form that the live engine writes.
class Recorder {
 public:
  explicit Recorder(const Sale& sale) : sale_(sale) {}

  // The buffer, ready for one event of this actor.
  EventBuffer& of(ThreadId who);
  // Steps take no virtual time, but the audit needs their order: each gets a microsecond.
  Duration now() { return ++now_; }
  std::int64_t next_sequence() { return ++sequence_; }

  void mark(ThreadId who, Mark mark) { of(who).add({now(), mark}); }
  void let_pass(Duration duration) { now_ += duration; }
  void fault(ThreadId who, FaultKind kind, Step step, int master);
  void cut(int master);
  // Notes the end of a stall, if this move is the first after one.
  void moves(ThreadId who);

  std::string lines();

 private:
  const Sale& sale_;
  EventBuffer events_;
  std::string lines_;
  Duration now_{};
  std::int64_t sequence_ = 0;
  std::set<ThreadId> stalled_;
  std::set<int> paused_;
};

inline int node_of(const Sale& sale, ThreadId who) {
  return who.role == Role::consumer ? who.index : sale.node_of(who.index);
}

}  // namespace seckill
