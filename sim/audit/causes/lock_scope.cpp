// Causes in which the lock worked, but did not cover both the count and the commit.
#include "sim/audit/causes/shared_remedies.h"

namespace seckill {

std::optional<Cause> no_shared_lock(const Incident& incident) {
  const auto& requests = incident.its_case.requests;
  std::vector<int> mutex_nodes;
  for (const int request : requests) {
    // Without its ledger calls we cannot know what a request locked: it may be a row.
    if (!incident.first_operation(request, &Operation::reads_stock) ||
        incident.first_operation(request, &Operation::reserves))
      return std::nullopt;
    const auto* lock = incident.first_operation(
        request, [](const Operation& one) { return one.access == Access::lock; });
    if (lock && operation_in(lock).store != Store::node) return std::nullopt;
    if (lock) mutex_nodes.push_back(lock->actor.node);
  }
  if (requests.size() != 2 || (mutex_nodes.size() == 2 && mutex_nodes[0] == mutex_nodes[1]))
    return std::nullopt;
  return Cause{"no-shared-lock",
               {mutex_nodes.empty() ? "why.no-lock" : "why.mutex-on-each-node"},
               {{{"advice.shared-lock"}, "--lock lua"}, let_the_ledger_decide(incident)}};
}

std::optional<Cause> unlocked_before_commit(const Incident& incident) {
  for (const int early : incident.its_case.requests) {
    const auto* leaving = incident.first_of<Leaving>(early);
    const auto* commit = incident.first_operation(early, &Operation::places_order);
    for (const int next : incident.its_case.requests) {
      const auto* count = incident.first_operation(next, &Operation::counts_orders);
      if (!leaving || !commit || !count || count < leaving || commit < count) continue;
      return Cause{
          "unlocked-before-commit",
          {"why.unlocked-before-commit"},
          {{{"advice.unlock-after-commit"}, "--flow standard"}, let_the_ledger_decide(incident)}};
    }
  }
  return std::nullopt;
}

}  // namespace seckill
