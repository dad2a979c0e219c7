#pragma once

#include "sim/service/engine/schedule_log.h"
#include "sim/service/system/live_system.h"
#include "sim/service/system/service_state.h"

namespace seckill::racing {

// One schedule that has run, and the state that it left.
struct RanSchedule {
  std::vector<Entrant> entrants;
  ScheduleLog log = {};
  std::vector<Response> responses = {};  // by request
  std::vector<JudgedReply> replies = {};

  // Of a sale's race.
  std::int64_t stock_before = 0;
  SaleRows rows = {};                   // only those of this race's buyers
  std::vector<OrderRow> new_rows = {};  // those that the racing requests placed
  bool sells_out_later = false;  // A success without a row was only queued, and came too late.

  // After a fault.
  std::optional<Message> fault_doubt = {};  // why it was not carried through
  bool met_lease = false;                   // A stall ended a lease, or met one that outlasted it.
  std::string pending_in = {};              // a queue or a table in which some work has stayed
  bool may_come_due = false;    // A consumer may yet take that work, later than we waited.
  bool lacks_consumer = false;  // Nobody was subscribed to that queue any more.

  bool succeeded(std::size_t request) const {
    return replies.at(request).outcome == Outcome::succeeded;
  }
};

}  // namespace seckill::racing
