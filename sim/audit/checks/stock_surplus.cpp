// Orders plus the stock left exceed the initial stock: some orders took no stock.
#include "sim/audit/sale_facts.h"

namespace seckill {

Evidence check_stock_surplus(const SaleFacts& facts) {
  if (facts.stock_balance() <= 0) return {};
  Evidence evidence;
  for (const auto& row : facts.ledger.orders) {
    const int request = facts.request_behind(row);
    if (request != no_request && facts.digest.request(request).found_no_stock)
      evidence.add(facts.case_of(0, {row}));
  }
  evidence.count = facts.stock_balance();
  return evidence;
}

}  // namespace seckill
