#include "sim/audit/coverage.h"

#include <algorithm>

namespace seckill {

Coverage Coverage::of(const SaleFacts& facts, const Statistics& statistics) {
  const auto& digest = facts.digest;
  Coverage coverage;
  coverage.order_placed = !facts.ledger.orders.empty();
  coverage.faults_wanted = digest.summary.faults_wanted;
  coverage.faults_fired = statistics.faults_fired;
  coverage.driver_doubts = digest.summary.doubts;
  for (const auto& row : statistics.by_node) {
    const bool struck = std::ranges::any_of(digest.faults, [&](const InjectedFault& fault) {
      return fault.kind && fault.victim.node == row.first;
    });
    if (row.second.answered == 0 && !struck) coverage.silent_nodes[row.first] = row.second.requests;
  }
  return coverage;
}

}  // namespace seckill
