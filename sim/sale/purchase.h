#pragma once

#include "sim/sale/sale.h"

namespace seckill {

// The steps from which the locking flows are put together, for one request. A step that returns an
// outcome has refused the buyer.
class Purchase {
 public:
  using Refusal = std::optional<Outcome>;

  Purchase(Host& host, const Sale& sale, std::int64_t user);

  Refusal read_sale();
  // Decrements in a transaction of its own; commit() then only inserts.
  Refusal take_stock();
  // Keeps trying for --wait. Unless it refuses, release() must follow.
  Refusal acquire();
  // Counts the buyer's orders, and if there are none draws an id for a new one.
  Refusal prepare_order();
  // Works for --think, then commits.
  BuyerReply commit();
  void release() { lock_->release(); }

 private:
  Host& host_;
  const Sale& sale_;
  std::int64_t user_;
  std::unique_ptr<Lock> lock_;
  Decrement decrement_;
  bool stock_taken_ = false;
  std::int64_t order_id_ = 0;
};

// Why a sale that is not open refuses a buyer.
std::optional<Outcome> outside_times(const Voucher& voucher, std::int64_t unix_time);

}  // namespace seckill
