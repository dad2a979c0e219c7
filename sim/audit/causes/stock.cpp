// Why the stock, or the sale's times, were not kept to.
#include "sim/audit/cause.h"

namespace seckill {
namespace {

bool found_no_stock(const Operation& operation) { return operation.answer == Answer::sold_out; }
Remedy guard_the_decrement() { return {{"advice.positive-guard"}, "--stock-guard positive"}; }

}  // namespace

std::optional<Cause> unguarded_write(const Incident& incident) {
  const auto* overdraft = incident.first([](const ActorEvent& one) {
    const auto* operation = one.event.as<Operation>();
    return operation && operation->decrements() && operation->answer == Answer::done &&
           operation->decrement.guard == StockGuard::none && operation->number < 0;
  });
  if (!overdraft) return std::nullopt;
  return Cause{"unguarded-write",
               {"why.unguarded-write"},
               {guard_the_decrement(),
                {{"advice.positive-guard"}, "--stock-guard positive --flow standard"}}};
}

std::optional<Cause> refusal_ignored(const Incident& incident) {
  const auto* refusal = incident.first_operation(incident.culprit(), found_no_stock);
  const auto* insert = incident.first_operation(incident.culprit(), &Operation::places_order);
  if (!refusal || !insert) return std::nullopt;
  return Cause{"refusal-ignored",
               {"why.refusal-ignored"},
               {{{"advice.return-refusals"}, "--flow standard"}}};
}

std::optional<Cause> stale_condition(const Incident& incident) {
  const auto* refusal = incident.first_operation(incident.culprit(), found_no_stock);
  if (!refusal) return std::nullopt;
  const auto& decrement = operation_in(refusal);
  if (decrement.decrement.guard != StockGuard::cas || decrement.number <= 0) return std::nullopt;
  return Cause{"stale-condition",
               {"why.stale-condition",
                {{"read", decrement.decrement.stock_seen}, {"left", decrement.number}}},
               {guard_the_decrement()}};
}

std::optional<Cause> not_undone(const Incident& incident) {
  const auto took_stock = [](const Operation& one) {
    return one.decrements() && one.answer == Answer::done;
  };
  if (!incident.first_operation(incident.culprit(), took_stock)) return std::nullopt;
  return Cause{"not-undone", {"why.not-undone"}, {{{"advice.one-transaction"}, "--flow standard"}}};
}

std::optional<Cause> window_ignored(const Incident& incident) {
  if (!incident.first_operation(incident.culprit(), &Operation::reads_stock) ||
      !incident.first_operation(incident.culprit(), &Operation::places_order)) {
    return std::nullopt;
  }
  return Cause{
      "window-ignored", {"why.window-ignored"}, {{{"advice.return-refusals"}, "--flow standard"}}};
}

}  // namespace seckill
