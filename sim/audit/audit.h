// The one judge. It sees the final state and the history, and never which lock, flow or fault was
// chosen.
#pragma once

#include "sim/audit/ledger_audit.h"
#include "sim/audit/statistics.h"

namespace seckill {

struct Audit {
  Findings found;
  std::vector<std::string> doubts;  // why finding nothing would prove nothing
  std::vector<Finding> not_checked;

  std::int64_t orders = 0, initial_stock = 0, stock_left = 0;
  OrderFacts order_facts;
  Statistics statistics;
};

// Without a history, the findings that need one are listed as not checked. UsageError if the
// history is damaged, or is another run's.
Audit audit(const LedgerState& state, const History* history);

}  // namespace seckill
