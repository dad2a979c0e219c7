// A buyer has more orders than are allowed, which is usually one. Each of those counts.
#include <algorithm>
#include <span>

#include "sim/audit/sale_facts.h"

namespace seckill {

Evidence check_duplicate_order(const SaleFacts& facts) {
  Evidence evidence;
  const auto& index = facts.orders_by_buyer();
  for (auto first = index.begin(); first != index.end();) {
    const auto buyer = first->first;
    const auto last =
        std::find_if(first, index.end(), [&](const auto& row) { return row.first != buyer; });
    if (last - first > facts.ledger.orders_per_user) {
      std::vector<Order> rows;
      for (auto row = first; row != last; ++row) rows.push_back(facts.order(row->second));
      evidence.offending.insert(evidence.offending.end(), rows.begin(), rows.end());
      std::ranges::stable_sort(rows, {}, [&](const Order& row) { return facts.answered_at(row); });
      const auto allowed = static_cast<std::size_t>(facts.ledger.orders_per_user);
      for (const auto& surplus : std::span(rows).subspan(allowed)) {
        auto one = facts.case_of(buyer, {rows[allowed - 1], surplus});
        // A service's rows may know the buyer by another name than its requests do.
        if (!one.requests.empty()) one.user = facts.digest.request(one.requests.back()).user;
        evidence.add(std::move(one));
      }
    }
    first = last;
  }
  return evidence;
}

}  // namespace seckill
