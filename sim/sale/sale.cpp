#include "sim/sale/sale.h"

#include <algorithm>

#include "store/base/text.h"

namespace seckill {

bool Sale::has(FaultKind kind) const {
  return std::ranges::find(faults, kind, &Fault::kind) != faults.end();
}

bool Sale::has_fault_that(bool (*test)(FaultKind)) const {
  return std::ranges::any_of(faults, test, &Fault::kind);
}

bool Sale::can_strike(FaultKind kind, Step step) const {
  if (!(lock->steps | flow->steps).has(step)) return false;
  if (!strikes_reply(kind)) return true;
  return lock->steps.has(step) ? lock->masters > 0 : flow->redis_steps.has(step);
}

Step Sale::aim_of(const Fault& fault) const {
  if (fault.step) return *fault.step;
  if (!strikes_reply(fault.kind)) return Step::commit;
  return asynchronous() ? Step::reserve : Step::acquire;
}

void Sale::check(const Fault& fault) const {
  const auto step = aim_of(fault);
  if (can_strike(fault.kind, step)) return;
  std::vector<Named<Step>> possible;
  std::ranges::copy_if(steps, std::back_inserter(possible),
                       [&](const auto& row) { return can_strike(fault.kind, row.value); });
  throw UsageError(
      "{}: lock {} with flow {} has no {} '{}'; choose from: {}", fault.text(), lock->name,
      flow->name,
      can_strike(FaultKind::slow, step) ? "Redis command at step" : "step to aim at named",
      name_of(step), names_in(possible));
}

LedgerState Sale::opening_ledger_state(std::int64_t unix_time) const {
  constexpr std::int64_t day = 86'400;
  Voucher voucher{stock, unix_time - day, unix_time + 30 * day};
  if (window == Window::upcoming) voucher.begin_time = unix_time + day;
  if (window == Window::ended) voucher.end_time = unix_time - day / 2;
  return {.voucher = voucher, .initial_stock = stock};
}

std::string Sale::node_uuid(int node, int start) const {
  // The node's number makes it unique; the rest makes it look like what it stands for.
  return fmt::format("{}{:02x}", sha1_hex(fmt::format("{} {} {}", seed, node, start)).substr(0, 6),
                     node);
}

}  // namespace seckill
