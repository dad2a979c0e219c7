#pragma once

#include "sim/service/engine/restlessness.h"
#include "sim/service/engine/witness.h"

namespace seckill::racing {

class Engine;

// Does to a system what its own actors do not, such as a fault.
class Intruder {
 public:
  virtual ~Intruder() = default;

  // Returns false if the fault cannot strike the actor where it stands.
  virtual bool strike(Engine& /*engine*/, Actor& /*actor*/, const Option& /*place*/,
                      const Strike& /*strike*/) {
    return false;
  }
  virtual void before_move(Engine& /*engine*/, Actor& /*actor*/) {}
  // Nothing has been able to move for this long. Returns whether it has done something about that.
  virtual bool at_standstill(Engine& /*engine*/, Duration /*quiet*/) { return false; }
};

// Runs one schedule: it waits until the system rests, lists the moves, lets a strategy pick one,
// makes it and records it. It knows no protocol, store or clock.
class Engine {
 public:
  Engine(System& system, const Habits& habits, const SchedulePlan& plan, Intruder& intruder)
      : system_(system), intruder_(intruder), scene_(habits, plan) {}

  // Call it once. It returns when no work is owed, or the log says what still is.
  ScheduleLog run(Strategy& strategy);

  // The rest is for an intruder.
  Scene& scene() { return scene_; }
  void write(const Actor& actor, LogEntry::What what, std::optional<Step> step = {}) {
    scene_.write(actor, std::move(what), system_.now(), step);
  }
  // Lets the actor's call run or its reply through, and waits for what follows.
  void step(Actor& actor);
  // Takes in what has followed from something that the intruder did, as if the actor had moved.
  void follow(Actor& actor);
  // Waits while timers run, and keys expire as they would. Returns whether `is_enough` came true.
  bool let_time_pass(Duration limit, const std::function<bool()>& is_enough);
  // While this is not no_request, the renewals of that request's leases are held.
  void hold_renewals_of(int request) { holds_renewals_of_ = request; }
  Duration now() { return system_.now(); }

 private:
  void make(const Move& move, const Options& options);
  void make_plainly(Actor& actor, const Option& option);
  void advance(Actor& actor);
  static void begin_tick(Actor& actor, bool is_scheduled);
  void await_successor(Actor& actor);
  bool stand_still();
  std::optional<Duration> time_for_work(const Options& options, const std::string& debt);
  std::string debt_key() const;
  bool wait(Duration limit, const std::function<bool()>& is_enough);
  void serve_timers(bool is_waiting);
  bool tick_passes(const Actor& timer, bool is_waiting) const;
  void keep_held_requests_keys();

  System& system_;
  Intruder& intruder_;
  Scene scene_;
  Witness witness_;
  int holds_renewals_of_ = no_request;
  bool keeps_keys_ = true;
  std::optional<Duration> quiet_since_;  // if the last standstill was ended by nothing new
};

}  // namespace seckill::racing
