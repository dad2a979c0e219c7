#pragma once

#include "sim/service/run/outcome_comparer.h"

namespace seckill::racing {

// The check that needs no rule from the user. A schedule is fine if some of its requests, run one
// at a time in some order, give the same successes, rows, Redis values and calls to stubs. So a
// refusal such as "busy" is no fault, provided that it left nothing behind. A result may depend on
// the node that serves a request, so we also run them on the nodes that the schedule used.
class SerialOutcomes {
 public:
  // The stage must be prepared for the race, and restore its state.
  SerialOutcomes(Context& context, RaceStage& stage, const Race& race);

  // Takes in a schedule that has just run these requests one at a time.
  void add(const RanSchedule& ran, const Lineup& lineup);
  // Runs the orders that have not been added. Most races never need them.
  void run_remaining(bool on_one_node = false);

  bool any_succeeds() const;
  // Describes a request that never reached the service's work, as with a slip in its path.
  std::optional<Message> broken_request() const;
  // The keys, and the columns as table.column, that were left out since they differ from run to
  // run.
  std::vector<std::string> varying_columns() const { return comparer_.varying_columns(); }
  // Whether the requests changed nothing but columns that are left out.
  bool compares_no_change();
  // Of the schedule that has just run.
  RaceOutcome outcome_of(const RanSchedule& ran, const Lineup& lineup) const {
    return comparer_.outcome_of(ran, lineup);
  }
  // Nothing if a serial run has this outcome; otherwise how it differs from the nearest. It may run
  // more schedules, and so change the state.
  std::optional<Difference> difference_of(const RaceOutcome& outcome);
  // Describes a server error that its request gets in no serial run. It may run more schedules too.
  std::optional<Message> new_error_in(const RanSchedule& ran, const Lineup& lineup);

 private:
  void run_as_slowly_as(const RaceOutcome& outcome);
  void find_generated_columns();
  void run_again(const std::vector<int>& order, const RaceOutcome& first);
  std::optional<Difference> compare(const RaceOutcome& outcome);

  Context& context_;
  RaceStage& stage_;
  const Race& race_;
  std::vector<std::pair<std::vector<int>, RaceOutcome>> serial_;
  std::set<RedisKey> counters_;       // that the requests start from nothing
  std::set<int> answered_;            // requests that have succeeded, or been properly refused
  std::map<int, Response> failures_;  // each request's last other response
  std::set<int> failing_;             // requests that have got a server error
  OutcomeComparer comparer_;
  Duration first_runs_ended_{};
  bool has_run_again_ = false, has_waited_ = false;
};

}  // namespace seckill::racing
