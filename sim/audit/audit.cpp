#include "sim/audit/audit.h"

#include <algorithm>
#include <future>

#include "sim/audit/lock_audit.h"

namespace seckill {
namespace {

std::vector<std::string> doubts_about(const Digest& digest, const Statistics& statistics) {
  auto doubts = digest.summary.doubts;
  if (const auto missed = digest.summary.faults_wanted - statistics.faults_fired; missed > 0) {
    doubts.push_back(fmt::format("{} of {} faults never fired: no request reached the step", missed,
                                 digest.summary.faults_wanted));
  }
  for (const auto& row : statistics.by_node) {
    const bool struck = std::ranges::any_of(digest.faults, [&](const InjectedFault& strike) {
      return strike.kind && strike.victim.node == row.first;
    });
    if (row.second.answered == 0 && !struck) {
      doubts.push_back(
          fmt::format("node {} answered none of its {} requests", row.first, row.second.requests));
    }
  }
  return doubts;
}

}  // namespace

Audit audit(const LedgerState& state, const History* history) {
  Audit result;
  result.orders = std::ssize(state.orders);
  result.initial_stock = state.initial_stock;
  result.stock_left = state.voucher.stock;
  Digest digest;
  Findings of_locks;
  std::future<void> locks;
  if (history) {
    digest = Digest::of(*history);
    if (digest.summary.run_id != state.run_id) {
      throw UsageError("the history beside this ledger is another run's; move it away");
    }
    // In a large sale, the locks are judged beside the ledger.
    const auto launch = digest.size() > 100'000 ? std::launch::async : std::launch::deferred;
    locks = std::async(launch, [&] { audit_locks(digest, of_locks); });
    result.statistics = Statistics::of(digest);
    result.doubts = doubts_about(digest, result.statistics);
  } else {
    result.not_checked = {Finding::undersold, Finding::lost_order, Finding::foreign_unlock,
                          Finding::stuck_lock, Finding::two_holders};
  }
  result.order_facts = audit_ledger(state, digest.requests, result.found);
  if (locks.valid()) locks.get();
  result.found.merge(of_locks);
  return result;
}

}  // namespace seckill
