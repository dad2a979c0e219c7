// Causes in the flows that accept an order in Redis, and write it to the ledger later.
#include "sim/audit/causes/shared_remedies.h"

namespace seckill {

std::optional<Cause> queue_lost(const Incident& incident) {
  const auto* added = incident.first_operation(incident.culprit(), [](const Operation& one) {
    return one.is(Store::node, Access::write, Subject::queue);
  });
  if (!added) return std::nullopt;
  const auto* crash = incident.first([&](const ActorEvent& one) {
    const auto* struck = one.event.as<Struck>();
    return &one > added && struck && kills_node(struck->fault) &&
           one.actor.node == added->actor.node;
  });
  const auto* tried = incident.first([&](const ActorEvent& one) {
    const auto* operation = one.event.as<Operation>();
    return operation && operation->inserts_order() && operation->order == operation_in(added).order;
  });
  if (!crash || tried) return std::nullopt;
  return Cause{"queue-lost",
               {"why.queue-lost"},
               {{{"advice.durable-queue"}, "--flow stream"}, commit_before_answering()}};
}

std::optional<Cause> reservation_lost(const Incident& incident) {
  const auto* reserved = incident.first_operation(incident.culprit(), &Operation::reserves);
  const auto* loss = incident.first_fault(strikes_redis);
  if (!reserved || !loss) return std::nullopt;
  if (incident.finding == Finding::duplicate_order)
    return Cause{"reservation-lost", {"why.buyer-forgotten"}, {let_the_ledger_decide(incident)}};
  if (incident.finding == Finding::lost_order)
    return Cause{"reservation-lost", {"why.order-forgotten"}, {commit_before_answering()}};
  if (reserved < loss) return std::nullopt;
  return Cause{"reservation-lost",
               {"why.stock-forgotten"},
               {{{"advice.stock-in-ledger"}, "--flow standard"}}};
}

}  // namespace seckill
