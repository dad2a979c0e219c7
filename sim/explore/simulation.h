#pragma once

#include "sim/explore/programs.h"
#include "sim/explore/recorder.h"

namespace seckill {

// What each move does to a world. Findings about the lock are returned by the move that brings them
// about; those about the ledger come from judge(). For one thread.
class Simulation {
 public:
  // With a recorder, every move is also written to a history.
  explicit Simulation(const Sale& sale, Recorder* recorder = nullptr);

  const Sale& sale() const { return sale_; }
  World opening(int max_faults) const;

  // Whether the actor has a step to take now, or why not.
  enum class Standing : std::uint8_t { ready, absent, waiting, blocked };
  Standing standing(const World& world, ThreadId who);
  // The step before which an actor stands, unless it is absent.
  Step step_of(const World& world, ThreadId who) { return programs_.at(point_of(world, who)).step; }
  // Until the next sleep, stall or lease ends; 0 if there is none.
  Ms next_deadline(const World& world) const;

  FindingSet apply(World& world, const Choice& choice);
  // The parts of apply().
  FindingSet step(World& world, ThreadId who, bool lose_reply);
  FindingSet strike(World& world, ThreadId who, FaultKind kind, int master);
  void cut_replica(World& world, int master);
  void let_pass(World& world, Ms ms);

  // What the audit would find in the ledger if the sale ended here. Nothing unless it is at rest.
  FindingSet judge(const World& world) {
    return world.at_rest() ? stores_.judge(world.common.ledger, world.common.told) : FindingSet{};
  }
  const LedgerState& ledger_state(const World& world) const {
    return stores_.ledger_state(world.common.ledger);
  }
  // How the request that ended last was answered.
  Outcome last_outcome() const { return last_outcome_; }
  bool any_order_placed() const { return stores_.any_order_placed(); }
  std::size_t bytes() const { return stores_.bytes() + programs_.bytes(); }

 private:
  Number point_of(const World& world, ThreadId who);
  World::Thread& begin_move(World& world, ThreadId who);
  void run(World& world, ThreadId who, Number point);
  Number perform(World& world, ThreadId who, Number point);
  Number call_redis(World& world, ThreadId who, Number point);
  void note(World& world, int request, Note note);
  void end_request(World& world, int request, BuyerReply told, Number point);
  void crash(World& world, int node);
  void replace_master(World& world, int master, FaultKind kind);

  Ownership& lock_of(World& world, int user, int master) const {
    const int index = (user - 1) * sale_.masters() + master;
    return world.locks[static_cast<std::size_t>(index)];
  }
  std::int64_t lease_left(Number keyspace, int user) const {
    return stores_.keyspace(keyspace).ttl_of(lock_keys_[static_cast<std::size_t>(user)]);
  }

  const Sale& sale_;
  Recorder* recorder_;
  Stores stores_;
  Programs programs_;
  std::vector<std::string> lock_keys_;  // by buyer
  // Of the move in hand.
  FindingSet found_;
  bool lose_reply_ = false;
  Outcome last_outcome_ = Outcome::unknown;
};

}  // namespace seckill
