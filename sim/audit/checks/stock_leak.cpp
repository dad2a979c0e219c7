// Orders plus the stock left fall short of the initial stock.
#include "sim/audit/sale_facts.h"

namespace seckill {

Evidence check_stock_leak(const SaleFacts& facts) {
  if (facts.stock_balance() >= 0) return {};
  Evidence evidence;
  for (int number = 0; number < facts.digest.size() && evidence.has_room(); ++number) {
    const auto& request = facts.digest.request(number);
    if (request.took_stock && request.order_id == 0) evidence.add(facts.case_of(number));
  }
  evidence.count = -facts.stock_balance();
  return evidence;
}

}  // namespace seckill
