// From a path to a schedule, and from a schedule to its history.
#include "sim/explore/search.h"

namespace seckill {
namespace {

class SimulatedFollower final : public Follower {
 public:
  SimulatedFollower(const Sale& sale, Recorder* recorder)
      : simulation_(sale, recorder), world_(simulation_.opening(0)) {}

  Simulation& simulation() { return simulation_; }
  const World& world() const { return world_; }

  std::string position(const Move& move) override {
    const ThreadId who{move.role, move.index};
    // A stall ends when the schedule says that its victim moves.
    if (who.role == Role::request) Simulation::end_stall(world_, who.index);
    const auto standing = simulation_.standing(world_, who);
    // A step's `then` may name a place at which the thread must wait.
    const bool just_moved = std::exchange(moved_, std::nullopt) == who;
    if (standing == Simulation::Standing::absent) {
      if (who.role != Role::request) return "idle";
      return std::string(just_moved ? name_of(simulation_.last_outcome()) : "its end");
    }
    if (standing == Simulation::Standing::ready || just_moved) {
      return std::string(name_of(simulation_.step_of(world_, who)));
    }
    return standing == Simulation::Standing::blocked ? "blocked" : "asleep or stalled";
  }

  void make(const Move& move) override {
    const ThreadId who{move.role, move.index};
    switch (move.kind) {
      case Move::Kind::clock:
        return simulation_.let_pass(world_, static_cast<Ms>(in_ms(move.passes)));
      case Move::Kind::shorten:
        return simulation_.shorten_lease(world_, move.index);
      case Move::Kind::cut:
        return simulation_.cut_replica(world_, move.master);
      case Move::Kind::fault:
        if (needs_replica(move.fault) && world_.replica(move.master) == World::no_replica) {
          simulation_.cut_replica(world_, move.master);
        }
        if (strikes_call(move.fault)) call_faults_[who] = move.fault;
        simulation_.strike(world_, who, move.fault, move.master);
        return;
      case Move::Kind::step:
        simulation_.step(world_, who, std::exchange(call_faults_[who], std::nullopt));
        if (!move.then.empty()) moved_ = who;
    }
  }

  bool at_rest() override { return world_.at_rest(); }

 private:
  Simulation simulation_;
  World world_;
  std::map<ThreadId, std::optional<FaultKind>> call_faults_;
  std::optional<ThreadId> moved_;
};

}  // namespace

FindingSet take(Simulation& simulation, World& world, const Choice& choice, Schedule& schedule) {
  const auto [role, index] = choice.who;
  if (choice.kind == Choice::Kind::clock) {
    for (int request = 0; request < simulation.sale().requests(); ++request) {
      if (!simulation.has_overlong_lease(world, request)) continue;
      schedule.push_back({Move::Kind::shorten, Role::request, request,
                          simulation.step_of(world, {Role::request, request})});
      simulation.shorten_lease(world, request);
    }
    const auto ms = simulation.next_deadline(world);
    schedule.push_back({.kind = Move::Kind::clock, .passes = std::chrono::milliseconds(ms)});
    simulation.let_pass(world, ms);
    return {};
  }
  const auto step = simulation.step_of(world, choice.who);
  if (choice.kind == Choice::Kind::cut)
    schedule.push_back({Move::Kind::cut, role, index, step, {}, choice.master});
  if (choice.kind == Choice::Kind::linger)
    schedule.push_back({Move::Kind::fault, role, index, step, FaultKind::slow});
  if (choice.kind == Choice::Kind::fault)
    schedule.push_back({Move::Kind::fault, role, index, step, choice.fault, choice.master});
  const auto found = simulation.apply(world, choice);
  if (choice.kind != Choice::Kind::step && !strikes_call(choice.fault)) return found;
  auto& move = schedule.emplace_back(Move{Move::Kind::step, role, index, step});
  if (role == Role::request)
    move.then = world.request(index).self.live() ? name_of(simulation.step_of(world, choice.who))
                                                 : name_of(simulation.last_outcome());
  return found;
}

Schedule schedule_of(const Sale& sale, const Path& path) {
  Simulation simulation(sale);
  auto world = simulation.opening(0);
  Schedule schedule;
  for (const auto& choice : path) take(simulation, world, choice, schedule);
  return schedule;
}

RunRecord replay_simulated(const Sale& sale, const Schedule& schedule) {
  Recorder recorder(sale);
  SimulatedFollower follower(sale, &recorder);
  auto summary = follower.simulation().summary();
  const auto diverged = follow(schedule, follower);
  if (diverged) summary.doubts.push_back(*diverged);
  return {.final_state = follower.simulation().ledger_state(follower.world()),
          .history = recorder.close(summary),
          .whole = !diverged};
}

}  // namespace seckill
