#pragma once

#include "sim/service/run/serial_outcomes.h"

namespace seckill::racing {

// A race's requests go alone first. That warms the nodes, teaches the profile, and shows whether
// the file fits the service.
class WarmUp {
 public:
  WarmUp(Context& context, RaceStage& stage, const Race& race)
      : context_(context), stage_(stage), race_(race) {}

  // Sends a request alone to each node, as far as the stage has buyers, and returns those
  // schedules. `serial` may be null. UsageError if `orders` does not show a lone order as it
  // should. Inconclusive if a node does not come to our servers.
  std::vector<RanSchedule> run(SerialOutcomes* serial);
  // Whether each request, run alone again from the same stores, gives the reply and the data that
  // it first gave. If not, a node remembers something.
  bool repeats_itself();
  // UsageError if the second of a sale's two requests, run after the first, passes for a success
  // although it placed no order and its reply says otherwise.
  void check_ok_rule(const std::vector<RanSchedule>& lone, const RanSchedule& both) const;

 private:
  std::optional<RanSchedule> run_alone(const Race& race, int request, int node);
  std::string result_of(const RanSchedule& ran) const;
  void check_set_up(const RanSchedule& ran, const std::vector<RanSchedule>& earlier);

  Context& context_;
  RaceStage& stage_;
  const Race& race_;
  std::map<int, std::string> results_;  // by request
  std::set<std::string> kinds_;         // that have been accepted alone
  std::set<int> served_;                // nodes
  bool needs_redis_ = false;            // A request has used our Redis on some node.
};

}  // namespace seckill::racing
