#include "store/ledger/ledger.h"

namespace seckill {

using Kind = LedgerCall::Kind;
using Status = LedgerAnswer::Status;

std::string describe(const LedgerCall& call) {
  std::string text;
  switch (call.kind) {
    case Kind::read_sale:
      return "SELECT stock";
    case Kind::take_stock:
      return "UPDATE stock-1";
    case Kind::count_orders:
      text = "COUNT orders";
      break;
    case Kind::insert:
      text = "INSERT order " + std::to_string(call.order.id);
      break;
    case Kind::commit:
      text = "COMMIT order " + std::to_string(call.order.id);
      break;
  }
  if (call.kind == Kind::commit && call.decrement.guard != StockGuard::positive) {
    text += call.decrement.guard == StockGuard::cas
                ? fmt::format(", if stock = {}", call.decrement.stock_seen)
                : ", whatever the stock";
  }
  if (call.fence.covers != Fence::Covers::nothing && call.writes()) {
    text += ", fence " + std::to_string(call.fence.number);
  }
  return text;
}

std::string describe(const LedgerCall& call, const LedgerAnswer& answer) {
  switch (answer.status) {
    case Status::sold_out:
      return "0 rows updated";
    case Status::fenced_off:
      return "stale fence";
    case Status::repeated_id:
      return "repeated id";
    case Status::repeated_buyer:
      return "unique index";
    case Status::done:
      break;
  }
  if (call.kind == Kind::read_sale) return std::to_string(answer.voucher.stock);
  if (call.kind == Kind::count_orders) return std::to_string(answer.orders);
  return "OK";
}

}  // namespace seckill
