// A buyer has more than one order. Each order past their first counts.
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
    if (last - first > 1) {
      std::vector<Order> rows;
      for (auto row = first; row != last; ++row) rows.push_back(facts.order(row->second));
      evidence.offending.insert(evidence.offending.end(), rows.begin(), rows.end());
      std::ranges::stable_sort(rows, {}, [&](const Order& row) { return facts.answered_at(row); });
      for (const auto& surplus : std::span(rows).subspan(1))
        evidence.add(facts.case_of(buyer, {rows.front(), surplus}));
    }
    first = last;
  }
  return evidence;
}

}  // namespace seckill
