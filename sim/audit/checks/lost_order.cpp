// A buyer was told "ordered", and no row exists. A row keeps the promise to one buyer only, and
// telling that buyer the same id twice loses nothing.
#include "sim/audit/sale_facts.h"

namespace seckill {

Evidence check_lost_order(const SaleFacts& facts) {
  Evidence evidence;
  const auto& rows = facts.ledger.orders;
  auto row = rows.begin();
  const RequestDigest* first_told = nullptr;
  for (const auto& [id, number] : facts.requests_by_order()) {
    const auto& request = facts.digest.request(number);
    if (request.outcome != Outcome::ordered) continue;
    while (row != rows.end() && row->id < id) ++row;
    if (!first_told || first_told->order_id != id) first_told = &request;
    const bool exists = row != rows.end() && row->id == id;
    if (!exists || first_told->user != request.user) evidence.add({request.user, {number}, {id}});
  }
  return evidence;
}

}  // namespace seckill
