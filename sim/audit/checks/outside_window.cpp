// An order was placed outside the sale's times.
#include "sim/audit/sale_facts.h"

namespace seckill {

Evidence check_outside_window(const SaleFacts& facts) {
  Evidence evidence;
  const auto& voucher = facts.ledger.voucher;
  for (const auto& row : facts.ledger.orders) {
    if (row.time >= voucher.begin_time && row.time <= voucher.end_time) continue;
    evidence.add(facts.case_of(row.user, {row}));
    evidence.offending.push_back(row);
  }
  return evidence;
}

}  // namespace seckill
