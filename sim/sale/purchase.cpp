#include "sim/sale/purchase.h"

#include <algorithm>

#include "sim/sale/order_id.h"

namespace seckill {

using namespace std::chrono_literals;
using Status = LedgerAnswer::Status;

std::optional<Outcome> outside_times(const Voucher& voucher, std::int64_t unix_time) {
  if (unix_time < voucher.begin_time) return Outcome::not_started;
  if (unix_time > voucher.end_time) return Outcome::ended;
  return std::nullopt;
}

Purchase::Purchase(Host& host, const Sale& sale, std::int64_t user)
    : host_(host),
      sale_(sale),
      user_(user),
      lock_(sale.lock->make(host, sale.lock_settings, user)),
      decrement_{sale.stock_guard} {}

Purchase::Refusal Purchase::read_sale() {
  host_.step(Step::read_sale);
  const auto voucher = host_.ledger().read_sale();
  decrement_.stock_seen = voucher.stock;
  if (const auto refusal = outside_times(voucher, host_.unix_time())) return refusal;
  if (voucher.stock < 1) return Outcome::sold_out;
  return std::nullopt;
}

Purchase::Refusal Purchase::take_stock() {
  host_.step(Step::take_stock);
  stock_taken_ = true;
  if (!host_.ledger().take_stock(decrement_).done()) return Outcome::sold_out;
  return std::nullopt;
}

Purchase::Refusal Purchase::acquire() {
  auto result = lock_->acquire();
  if (result == Acquired::held_by_other) host_.note(Note::met_held_lock);
  Duration left = sale_.wait;
  for (Duration pause = 1ms; result == Acquired::held_by_other && left > 0ms;
       pause = std::min<Duration>(2 * pause, 100ms)) {
    host_.sleep(std::min(pause, left));
    left -= pause;
    result = lock_->acquire();
  }
  if (result == Acquired::held_by_other) {
    lock_->stop_waiting();
    return Outcome::lock_held;
  }
  if (result == Acquired::failed) return Outcome::error;
  if (result == Acquired::unknown) {
    lock_->give_up();
    return Outcome::error;
  }
  if (result == Acquired::yes) host_.note(Note::granted);
  return std::nullopt;
}

Purchase::Refusal Purchase::prepare_order() {
  host_.step(Step::count_orders);
  const auto count = host_.ledger().count_orders(user_, lock_->fence());
  if (!count.done()) return Outcome::fenced_off;
  if (count.orders > 0) return Outcome::repeat;
  const auto id = next_order_id(host_);
  if (!id) return Outcome::error;
  order_id_ = *id;
  return std::nullopt;
}

BuyerReply Purchase::commit() {
  host_.work(sale_.think);
  host_.step(Step::commit);
  const auto order = order_row(host_, order_id_, user_);
  const auto answer = stock_taken_ ? host_.ledger().insert(order, lock_->fence())
                                   : host_.ledger().commit(order, decrement_, lock_->fence());
  switch (answer.status) {
    case Status::done:
      return {Outcome::ordered, order_id_};
    case Status::sold_out:
      return {Outcome::sold_out};
    case Status::fenced_off:
      return {Outcome::fenced_off};
    case Status::repeated_buyer:
      return {Outcome::repeat};
    case Status::repeated_id:
    case Status::failed:
    case Status::delayed:
      break;
  }
  return {Outcome::error};
}

}  // namespace seckill
