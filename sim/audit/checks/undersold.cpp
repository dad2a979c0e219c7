// A buyer with no order was told "sold out", yet stock remains. Each such buyer counts once.
#include <algorithm>
#include <set>

#include "sim/audit/sale_facts.h"

namespace seckill {

Evidence check_undersold(const SaleFacts& facts) {
  Evidence evidence;
  if (facts.ledger.voucher.stock <= 0) return evidence;
  // A service's rows may know the buyer by another name than its requests do.
  std::set<int> told_ordered;
  for (const auto& request : facts.digest.requests) {
    if (request.outcome == Outcome::ordered && !facts.digest.sees_ledger)
      told_ordered.insert(request.user);
  }
  int last_counted = 0;  // A buyer's requests have neighbouring numbers.
  for (int number = 0; number < facts.digest.size(); ++number) {
    const auto& refused = facts.digest.request(number);
    if (refused.outcome != Outcome::sold_out || refused.user == last_counted ||
        facts.has_order(refused.user) || told_ordered.contains(refused.user))
      continue;
    last_counted = refused.user;
    evidence.add(facts.case_of(number));
  }
  if (evidence.count == 0 || facts.ledger.orders.empty()) return evidence;
  // The first case also shows the first request that did get an order.
  const auto winner = std::ranges::min(facts.ledger.orders, {},
                                       [&](const Order& row) { return facts.answered_at(row); });
  auto& requests = evidence.cases.front().requests;
  if (const int request = facts.request_behind(winner); request != no_request)
    requests.insert(requests.begin(), request);
  return evidence;
}

}  // namespace seckill
