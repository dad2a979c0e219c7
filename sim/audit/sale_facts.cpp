#include "sim/audit/sale_facts.h"

#include <algorithm>

namespace seckill {
namespace {

int first_under(const SaleFacts::Index& index, std::int64_t key) {
  const auto row = std::ranges::lower_bound(index, key, {}, &SaleFacts::Index::value_type::first);
  return row != index.end() && row->first == key ? row->second : no_request;
}

}  // namespace

SaleFacts::SaleFacts(const LedgerState& final_state, const Digest& history_digest,
                     const LockTrail& trail)
    : ledger(final_state), digest(history_digest), locks(trail) {
  require(std::ranges::is_sorted(ledger.orders, {}, &Order::id), "a ledger lists its orders by id");
  by_buyer_.reserve(ledger.orders.size());
  for (int i = 0; i < std::ssize(ledger.orders); ++i) by_buyer_.emplace_back(order(i).user, i);
  for (int i = 0; i < digest.size(); ++i) {
    const auto& request = digest.request(i);
    if (request.order_id != 0) by_order_.emplace_back(request.order_id, i);
    if (request.sent() && request.outcome == Outcome::unknown)
      unanswered_.emplace_back(request.user, i);
  }
  for (auto* index : {&by_buyer_, &by_order_, &unanswered_}) std::ranges::sort(*index);
}

bool SaleFacts::has_order(std::int64_t buyer) const {
  return first_under(by_buyer_, buyer) != no_request;
}

std::int64_t SaleFacts::most_orders_of_one_buyer() const {
  std::int64_t most = 0;
  std::int64_t in_a_row = 0;
  for (std::size_t i = 0; i < by_buyer_.size(); ++i) {
    in_a_row = i > 0 && by_buyer_[i].first == by_buyer_[i - 1].first ? in_a_row + 1 : 1;
    most = std::max(most, in_a_row);
  }
  return most;
}

// A service that dies tells nobody its order's id, so the buyer's unanswered request stands in.
int SaleFacts::request_behind(const Order& row) const {
  const int request = first_under(by_order_, row.id);
  return request != no_request ? request : first_under(unanswered_, row.user);
}

Duration SaleFacts::answered_at(const Order& row) const {
  const int request = request_behind(row);
  return request == no_request ? Duration{} : digest.request(request).end;
}

Case SaleFacts::case_of(std::int64_t buyer, std::initializer_list<Order> rows) const {
  Case one{buyer};
  for (const auto& row : rows) {
    one.orders.push_back(row.id);
    if (const int request = request_behind(row); request != no_request)
      one.requests.push_back(request);
  }
  return one;
}

Findings SaleFacts::run_checks() const {
  Findings found;
  for (const auto& row : findings) {
    auto evidence = row.check(*this);
    if (evidence.count == 0) continue;
    if (evidence.cases.empty()) evidence.cases.emplace_back();  // The history names nobody.
    found[row.value] = std::move(evidence);
  }
  return found;
}

}  // namespace seckill
