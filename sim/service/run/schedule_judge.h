#pragma once

#include "sim/service/run/serial_outcomes.h"

namespace seckill::racing {

struct Judged {
  Lineup lineup;
  RanSchedule ran;
  Audit audit = {};
  std::map<Finding, std::vector<Message>> details = {};
  RaceOutcome outcome = {};  // of a schedule without a fault, where we can restore
  bool awaits_comparison = false;
  Difference unlike_serial = {};
  std::set<std::string> broken_invariants = {};
};

// Runs one schedule of a race, and says what it shows.
class ScheduleJudge {
 public:
  // Without `serial`, no schedule is compared with serial ones.
  ScheduleJudge(Context& context, RaceStage& stage, const Race& race, SerialOutcomes* serial)
      : context_(context), stage_(stage), race_(race), serial_(serial) {}

  // Nothing if the buyers have run out.
  std::optional<Judged> attempt(const Lineup& lineup, Strategy& strategy);
  // That takes many serial runs at first. So where it can give only a warning, attempt() leaves it
  // until it is asked for.
  void compare_with_serial_runs(Judged& judged);
  Audit audit(const RanSchedule& ran, const RunSummary& summary) const;

 private:
  void check_invariants(Judged& judged) const;
  void await_recovery(Judged& judged);
  void give_time_to_recover(const std::function<bool()>& has_recovered);
  void send_one_more_buyer(Judged& judged, const RunSummary& summary);

  Context& context_;
  RaceStage& stage_;
  const Race& race_;
  SerialOutcomes* serial_;
};

}  // namespace seckill::racing
