// A buyer has an order, and all their requests were told that they failed.
#include <algorithm>
#include <set>

#include "sim/audit/sale_facts.h"

namespace seckill {
namespace {

std::vector<Order> rows_told_to_nobody(const SaleFacts& facts) {
  std::vector<Order> rows;
  const auto& told = facts.requests_by_order();
  auto next = told.begin();
  for (const auto& row : facts.ledger.orders) {
    bool was_told = false;
    for (; next != told.end() && next->first <= row.id; ++next)
      was_told = was_told || (next->first == row.id &&
                              facts.digest.request(next->second).outcome == Outcome::ordered);
    if (!was_told) rows.push_back(row);
  }
  return rows;
}

}  // namespace

Evidence check_unreported_order(const SaleFacts& facts) {
  const auto& digest = facts.digest;
  const auto rows = digest.size() == 0 ? std::vector<Order>{} : rows_told_to_nobody(facts);
  if (rows.empty()) return {};
  std::set<std::int64_t> hopeful;  // buyers who were told of an order, or told nothing
  for (const auto& request : digest.requests) {
    const bool is_unanswered = request.sent() && request.outcome == Outcome::unknown;
    // A service's rows may know the buyer by another name, so that request may be any row's.
    if (is_unanswered && !digest.sees_ledger) return {};
    if (is_unanswered || request.outcome == Outcome::ordered) hopeful.insert(request.user);
  }
  for (const auto& row : facts.ledger.orders) {
    if (!std::ranges::binary_search(rows, row.id, {}, &Order::id)) hopeful.insert(row.user);
  }
  Evidence evidence;
  for (const auto& row : rows) {
    if (!hopeful.insert(row.user).second) continue;
    evidence.add(facts.case_of(row.user, {row}));
  }
  return evidence;
}

}  // namespace seckill
