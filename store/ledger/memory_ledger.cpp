#include "store/ledger/memory_ledger.h"

#include <algorithm>

namespace seckill {

using Kind = LedgerCall::Kind;
using Status = LedgerAnswer::Status;
using Covers = Fence::Covers;

namespace {

bool guard_allows(const Decrement& decrement, std::int64_t stock) {
  if (decrement.guard == StockGuard::cas) return stock == decrement.stock_seen && stock > 0;
  return decrement.guard == StockGuard::none || stock > 0;
}

}  // namespace

LedgerAnswer MemoryLedger::execute(const LedgerCall& call) {
  if (call.kind == Kind::read_sale) return {.voucher = state_.voucher};
  if (call.kind == Kind::count_orders) return count(call);
  const auto status = write(call);
  return {status, {.stock = state_.voucher.stock}};
}

LedgerAnswer MemoryLedger::count(const LedgerCall& call) {
  if (call.fence.covers == Covers::read_and_write) {
    if (call.fence.number <= fence_of(call.order.user)) return {Status::fenced_off};
    fences_[call.order.user] = call.fence.number;
  }
  return {.orders = orders_of(call.order.user)};
}

Status MemoryLedger::write(const LedgerCall& call) {
  const auto& order = call.order;
  const bool decrements = call.kind != Kind::insert;
  if (!call.fence.admits_write(fence_of(order.user))) return Status::fenced_off;
  if (decrements && !guard_allows(call.decrement, state_.voucher.stock)) return Status::sold_out;
  if (call.kind != Kind::take_stock) {
    const auto place = std::ranges::lower_bound(state_.orders, order.id, {}, &Order::id);
    if (place != state_.orders.end() && place->id == order.id) return Status::repeated_id;
    if (unique_index_ && orders_of(order.user) > 0) return Status::repeated_buyer;
    state_.orders.insert(place, order);
    if (call.fence.covers == Covers::write) fences_[order.user] = call.fence.number;
  }
  if (decrements) --state_.voucher.stock;
  return Status::done;
}

std::int64_t MemoryLedger::orders_of(std::int64_t user) const {
  return std::ranges::count(state_.orders, user, &Order::user);
}

std::int64_t MemoryLedger::fence_of(std::int64_t user) const {
  const auto found = fences_.find(user);
  return found == fences_.end() ? 0 : found->second;
}

std::string MemoryLedger::identity() const {
  auto text = std::to_string(state_.voucher.stock);
  auto out = std::back_inserter(text);
  // Who wrote a row is left out: nothing reads it back.
  for (const auto& order : state_.orders) fmt::format_to(out, " {}:{}", order.id, order.user);
  for (const auto& [user, number] : fences_) fmt::format_to(out, " {}={}", user, number);
  return text;
}

}  // namespace seckill
