#pragma once

#include "sim/audit/finding.h"
#include "sim/audit/lock_trail.h"

namespace seckill {

// All that a check may read: the ledger's final state, and what the history says. Without a history
// the digest and the trail are empty. It borrows all three.
class SaleFacts {
 public:
  // Pairs of a key and a place in a list, sorted by the key.
  using Index = std::vector<std::pair<std::int64_t, int>>;

  SaleFacts(const LedgerState& final_state, const Digest& history_digest, const LockTrail& trail);

  const LedgerState& ledger;
  const Digest& digest;
  const LockTrail& locks;

  const Order& order(int place) const { return ledger.orders[static_cast<std::size_t>(place)]; }
  // From a buyer to the place of each of their orders.
  const Index& orders_by_buyer() const { return by_buyer_; }
  // From an order's id to each request that placed it, reserved it or was told it.
  const Index& requests_by_order() const { return by_order_; }
  bool has_order(std::int64_t buyer) const;
  std::int64_t most_orders_of_one_buyer() const;
  // Orders plus stock left, less the initial stock: 0 in a sound sale.
  std::int64_t stock_balance() const {
    return std::ssize(ledger.orders) + ledger.voucher.stock - ledger.initial_stock;
  }

  // The request that placed the row, or no_request if the history does not show one.
  int request_behind(const Order& row) const;
  // When the row's buyer was answered; 0 if that is unknown.
  Duration answered_at(const Order& row) const;
  // A case that is made of these rows, and of the requests behind them.
  Case case_of(std::int64_t buyer, std::initializer_list<Order> rows) const;
  // A case that is made of this request.
  Case case_of(int request) const { return {digest.request(request).user, {request}}; }

  // What every check finds.
  Findings run_checks() const;

 private:
  Index by_buyer_, by_order_;
  Index unanswered_;  // from a buyer to each request that got no reply
};

}  // namespace seckill
