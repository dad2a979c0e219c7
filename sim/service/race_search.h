#pragma once

#include "sim/service/bounded_search.h"
#include "sim/service/serial_outcomes.h"

namespace seckill {

// Runs schedules of one race, judges each, and confirms what it finds by replaying it.
class RaceSearch {
 public:
  // The stage must be prepared for the race whenever a method is called.
  RaceSearch(ServiceContext& context, RaceStage& stage, const Race& race)
      : context_(context), stage_(stage), race_(race), report_{race.name} {}

  // Learns from a lone request's schedule which of its keys are locks.
  void learn_locks(const ScheduleLog& lone);
  // Judges what that lone request did with its locks, now that they are known.
  void judge_locks_in(const ScheduleLog& lone) {
    consider({lone, audit_of({lone}, {.max_lockout = context_.sale.max_lockout})},
             Finding::stuck_lock, false);
  }
  // Starts comparing schedules with serial ones. Returns false if no request succeeds even alone.
  bool compare_with_serial_runs();
  // Whether the serial runs still give what they first gave.
  bool state_is_restored();
  // After the search: notes what not-serial could not compare, and an error that a request met.
  void note_limits();
  std::optional<std::string> broken_request() const {
    return serial_ ? serial_->broken_request() : std::nullopt;
  }

  // Runs every schedule with at most this many preemptions. Returns whether it could.
  bool search(int bound);
  // Runs the requests once, call by call in turn.
  void run_in_lockstep();
  // Stalls the first request before its unlock, ends its lease and lets a rival in. It judges only
  // foreign-unlock. Where no rival gets the lock, we play one. Returns whether the unlock then ran
  // under another's lock.
  bool try_the_unlock();
  // Tries the fault at each place of each request, and then together with preemptions. These are in
  // race_faults.cpp.
  void inject(FaultReport& tally);
  // Nothing if the buyers have run out.
  std::optional<Audit> replay(const ServiceTrace& trace);

  const Race& race() const { return race_; }
  const RaceReport& report() const { return report_; }
  bool has_violation() const;
  // Adds what it has found and learnt.
  void hand_over(ServiceReport& report, RunSummary& summary) const;

 private:
  struct Judged {
    ScheduleLog log;
    Audit audit;
    std::vector<std::string> details = {};
    std::set<std::string> broken_invariants = {};
    bool was_hurried = false;
  };
  struct FaultTrial;
  // The buyers have run out, or more schedules would show nothing new. It needs no remark.
  static constexpr std::string_view stopped_on_purpose = "stopped";

  // Returns what kept it from running every schedule; empty if nothing did.
  std::string run_all(const BoundedSearch::Bounds& bounds, FaultReport* tally);
  // Returns false if the fault found no new place, or the buyers have run out.
  bool strike_once(FaultTrial& trial, VictimScheduler::Plan plan);
  void strike_each_place(FaultTrial& trial);
  void strike_inside_lock(FaultTrial& trial);
  void strike_after_cache(FaultTrial& trial);
  void strike_renewal(FaultTrial& trial);
  void send_one_more_buyer(const RanSchedule& ran, const RunSummary& summary, Judged& judged);

  std::optional<Judged> attempt(Scheduler& scheduler, const std::vector<int>& requests);
  void await_recovery(Judged& judged);
  void check_invariants(Judged& judged) const;
  Audit audit_of(const RanSchedule& ran, const RunSummary& summary) const;
  // Keeps each finding that is new or has a simpler schedule, once a replay has shown it again.
  void consider(const Judged& judged, std::optional<Finding> only = {}, bool can_replay = true);
  // Nothing if the schedule could not be followed again.
  std::optional<bool> confirms(const Judged& judged, Finding finding,
                               std::set<Finding>& shown_again);
  std::vector<int> victim_and_rival() const;

  ServiceContext& context_;
  RaceStage& stage_;
  const Race& race_;
  RaceReport report_;
  std::optional<SerialOutcomes> serial_;
  std::map<Finding, Judged> best_;
  std::set<Finding> unconfirmed_;
  std::set<std::string> broken_invariants_;
  std::vector<std::string> doubts_, notes_;
  SeenSet seen_;
  Duration spent_{};
  std::string error_met_;  // the first, in a schedule of the search
};

}  // namespace seckill
