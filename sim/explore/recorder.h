#pragma once

#include <set>

#include "sim/audit/excerpt.h"
#include "sim/explore/world.h"
#include "sim/history/history_writer.h"
#include "sim/sale/sale.h"

namespace seckill {

// Writes the history of one simulated schedule, in the form that the live engine writes.
class Recorder {
 public:
  explicit Recorder(const Sale& sale) : sale_(sale) {}

  // While it is set, events go there and not into the history.
  std::vector<ActorEvent>* listener = nullptr;

  void write(ThreadId who, Event::What what, std::optional<Step> step = {});
  RedisPlace next_place(int master) { return {master, ++sequence_}; }
  void let_pass(Duration duration) { now_ += duration; }
  void fault(ThreadId who, FaultKind kind, Step step, int master);
  // Notes the end of a stall, if this move is the first after one.
  void moves(ThreadId who);

  History close(const RunSummary& summary) { return history_.close(summary); }

 private:
  Actor actor_of(ThreadId who) const;

  const Sale& sale_;
  HistoryWriter history_;
  Duration now_{};
  std::int64_t sequence_ = 0;
  std::set<ThreadId> stalled_;
  std::set<int> paused_;
};

inline int node_of(const Sale& sale, ThreadId who) {
  return who.role == Role::consumer ? who.index : sale.node_of(who.index);
}

}  // namespace seckill
