// Why a request removed a lock that was another's, or could not remove its own.
#include "sim/audit/cause.h"

namespace seckill {
namespace {

// The command by which the culprit removed the other's key.
const ActorEvent* foreign_removal(const Incident& incident) {
  const auto removals = incident.operations_of(incident.culprit(), [](const Operation& one) {
    return one.key_change && (one.key_change->removed_key() || one.key_change->cut_lease());
  });
  if (removals.empty()) return nullptr;
  return std::ranges::min(removals, {}, [&](const ActorEvent* one) {
    return std::chrono::abs(one->event.at - incident.its_case.at);
  });
}

Remedy compare_and_delete() { return {{"advice.compare-and-delete"}, "--lock lua"}; }

}  // namespace

std::optional<Cause> removed_outside_release(const Incident& incident) {
  const auto* removal = foreign_removal(incident);
  if (!removal || operation_in(removal).access == Access::unlock) return std::nullopt;
  const auto its_step = removal->event.step;
  if (!its_step) return std::nullopt;
  const auto step = name_of(*its_step);
  return Cause{"removed-outside-release",
               {"why.removed-outside-release", {{"step", step}}},
               {{{"advice.check-owner-first", {{"step", step}}}}}};
}

// After that, a release that compares owners is misled, though it is right in itself.
std::optional<Cause> value_overwritten(const Incident& incident) {
  const int owner = incident.its_case.requests.front();
  const auto* taken = incident.first_operation(
      owner, [](const Operation& one) { return one.key_change && one.key_change->took_key(); });
  const auto* end = incident.finding == Finding::foreign_unlock ? foreign_removal(incident)
                                                                : incident.first_of<Ended>(owner);
  if (!taken || !end) return std::nullopt;
  const auto* write = incident.first([&](const ActorEvent& one) {
    const auto* change = one.event.key_change();
    return &one > taken && &one < end && Incident::on_same_lock(one, *taken) &&
           one.actor.request != owner && change && change->value == ValueChange::overwritten;
  });
  const auto step = write ? write->event.step : std::nullopt;
  if (!write || !step) return std::nullopt;
  if (incident.finding == Finding::foreign_unlock && write->actor.request != incident.culprit())
    return std::nullopt;
  const Message advice("advice.check-owner-first", {{"step", name_of(*step)}});
  if (write->actor.role == Role::timer && incident.finding == Finding::foreign_unlock)
    return Cause{"renewal-overwrote", {"why.renewal-overwrote"}, {{advice}}};
  return Cause{"value-overwritten", {"why.value-overwritten", advice.arguments}, {{advice}}};
}

std::optional<Cause> check_then_delete(const Incident& incident) {
  const auto* removal = foreign_removal(incident);
  const auto* check = incident.first_operation(incident.culprit(), [](const Operation& one) {
    return one.is(Store::redis, Access::read, Subject::lock);
  });
  const auto* successor = incident.first_operation(
      incident.its_case.requests.front(),
      [](const Operation& one) { return one.key_change && one.key_change->took_key(); });
  if (!removal || !check || !successor || successor < check) return std::nullopt;
  return Cause{"check-then-delete", {"why.check-then-delete"}, {compare_and_delete()}};
}

std::optional<Cause> unchecked_release(const Incident& incident) {
  if (!foreign_removal(incident)) return std::nullopt;
  return Cause{"unchecked-release", {"why.unchecked-release"}, {compare_and_delete()}};
}

}  // namespace seckill
