#pragma once

#include "sim/audit/finding.h"
#include "sim/service/judge/call_order.h"
#include "sim/service/judge/ran_schedule.h"

namespace seckill::racing {

// What came of running a failing schedule again with one switch moved.
struct Neighbours {
  std::vector<ScheduleLog> passing = {}, failing = {};
  // The rule breaks if one of these calls runs before a switch, and holds if it runs after it.
  std::vector<CallPtr> pivots = {};
};

// A schedule that shows a finding, and all that we know about it.
struct Failure {
  Finding finding;
  const RanSchedule& ran;
  const CallOrder& order;
  bool is_sale = false;
  std::optional<SqlDialect> dialect = {};                // nothing if we do not see the database
  Footprint rule_reads = {};                             // empty if the rule looks only at replies
  std::map<std::string, std::size_t> rows_changed = {};  // by table: of those that were there
  bool fails_serially = false;
  bool needs_one_node = false;  // With a node for each request, the search did not show it.
  bool lacked_time = false;     // for the experiments
  Neighbours neighbours = {};
  // Whether this write would write another value if this read had given another.
  std::function<bool(const PlacedCall& read, const PlacedCall& write)> is_computed = {};

  bool is_pivot(const PlacedCall& one) const {
    return std::ranges::count(neighbours.pivots, &one.call, &CallPtr::get) > 0;
  }
};

}  // namespace seckill::racing
