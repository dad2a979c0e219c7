// There are more orders than there was stock, or the stock is below zero.
#include <algorithm>

#include "sim/audit/sale_facts.h"

namespace seckill {
namespace {

// Replies may come back in another order than the ledger's, so the stock that each decrement left
// decides the places of the last few. Orders that got no stock at all come after those.
std::vector<Order> in_order_of_sale(const SaleFacts& facts) {
  std::map<std::int64_t, std::int64_t> stock_left_by;
  for (const auto& late : facts.digest.late_decrements) {
    const auto order =
        late.request == no_request ? late.order : facts.digest.request(late.request).order_id;
    stock_left_by[order] = late.stock_left;
  }
  const auto place_of = [&](const Order& row) -> std::pair<int, std::int64_t> {
    if (stock_left_by.contains(row.id)) return {1, -stock_left_by.at(row.id)};
    const int request = facts.request_behind(row);
    const bool got_no_stock = request != no_request && facts.digest.request(request).found_no_stock;
    return {got_no_stock ? 2 : 0, facts.answered_at(row).count()};
  };
  auto rows = facts.ledger.orders;
  std::ranges::stable_sort(rows, {}, place_of);
  return rows;
}

int request_that_left(const SaleFacts& facts, std::int64_t stock) {
  const auto& decrements = facts.digest.late_decrements;
  const auto found = std::ranges::find(decrements, stock, &LateDecrement::stock_left);
  return found == decrements.end() ? no_request : found->request;
}

}  // namespace

Evidence check_oversold(const SaleFacts& facts) {
  const auto sold = std::ssize(facts.ledger.orders);
  const auto initial = std::clamp<std::int64_t>(facts.ledger.initial_stock, 0, sold);
  Evidence evidence{
      std::max({sold - facts.ledger.initial_stock, -facts.ledger.voucher.stock, std::int64_t{0}})};
  if (evidence.count == 0) return evidence;
  const auto rows = in_order_of_sale(facts);
  const auto first_excess = rows.begin() + initial;
  evidence.offending.assign(first_excess, rows.end());
  // The request that took the last unit, and the first that took one which was not there.
  Case one;
  if (first_excess != rows.end()) {
    one = initial > 0 ? facts.case_of(0, {*(first_excess - 1), *first_excess})
                      : facts.case_of(0, {*first_excess});
  }
  const int last_unit = request_that_left(facts, 0);
  const int missing_unit = request_that_left(facts, -1);
  if (last_unit != no_request && missing_unit != no_request)
    one.requests = {last_unit, missing_unit};
  evidence.cases = {one};
  return evidence;
}

}  // namespace seckill
