#include "sim/audit/digest.h"

#include <algorithm>
#include <limits>

namespace seckill {
namespace {

// A refused SET NX, as a waiter sends by the hundred, tells nothing new. A release that changes
// nothing does: every command before it in Redis's order had run before its request ended.
bool changes_nothing(const KeyChange& key_change) {
  return key_change.existed() && key_change.ttl_after == key_change.ttl_before &&
         key_change.value == ValueChange::none;
}

void take_in_key_change(Digest& digest, const Actor& actor, const Event& event,
                        const KeyChange& change) {
  const auto* operation = event.as<Operation>();
  auto access = operation ? operation->access : Access::write;
  // An eviction, or the start of a silence, ends no lease.
  if (event.is<Evicted>() || (event.is<SessionFading>() && change.ttl_before == ttl_forever))
    access = Access::unlock;
  if (access == Access::lock && changes_nothing(change)) return;
  const auto ttl = std::min<std::int64_t>(change.ttl_after, std::numeric_limits<int>::max());
  digest.key_changes.push_back({event.at, change.place.sequence, static_cast<int>(ttl),
                                change.lock_number(actor.user), actor.request,
                                static_cast<std::uint8_t>(change.place.master), change.existed(),
                                change.extended(), change.cut_lease(), change.value, access});
}

void take_in_operation(RequestDigest& request, const Operation& operation) {
  if (operation.places_order()) request.order_id = operation.order;
  if (operation.decrements() && operation.answer == Answer::done) request.took_stock = true;
  if (operation.answer == Answer::sold_out) request.found_no_stock = true;
  if (operation.answer == Answer::sold_out && operation.number <= 0) request.found_none_left = true;
  if (operation.inserts_order()) request.tried_insert = true;
  if (operation.reserves()) request.reserved = true;
  const bool is_shared = operation.store == Store::redis || operation.is_on_lock_server();
  if (!is_shared || operation.access != Access::lock || operation.subject != Subject::lock) return;
  request.asked_redis_for_lock = true;
  if (operation.key_change && operation.key_change->exists()) request.saw_lock_key = true;
}

void take_in_request(RequestDigest& request, const Event& event) {
  if (const auto* operation = event.as<Operation>()) return take_in_operation(request, *operation);
  if (event.is<Began>()) request.begin = event.at;
  if (event.is<MetHeldLock>()) request.met_held_lock = true;
  if (event.is<SessionFading>()) request.lost_session = true;
  if (event.is<Granted>()) request.granted = event.at;
  if (event.is<Leaving>()) request.leaving = event.at;
  if (const auto* took_on = event.as<TookOnOrder>()) request.order_id = took_on->order;
  if (const auto* ended = event.as<Ended>()) {
    request.end = event.at;
    request.outcome = ended->told.outcome;
    if (request.outcome == Outcome::ordered) request.order_id = ended->told.order_id;
  }
}

void take_in(Digest& digest, const Actor& actor, const Event& event) {
  if (const auto* struck = event.as<Struck>())
    return digest.faults.push_back(
        {event.at, struck->fault, actor, struck->place, struck->store_kept_locks});
  if (const auto* cut = event.as<ReplicaCut>())
    return digest.faults.push_back({event.at, std::nullopt, actor, cut->place});
  const auto* operation = event.as<Operation>();
  if (operation && operation->decrements() && operation->answer == Answer::done &&
      operation->number <= 0)
    digest.late_decrements.push_back({actor.request, operation->order, operation->number});
  if (operation && operation->store == Store::http) digest.sees_ledger = false;
  if (event.is<Resumed>()) digest.resumes.emplace_back(actor.request, event.at);
  if (event.is<LeaseShortened>()) digest.lease_shortened = true;
  if (actor.request == no_request) return;
  const auto number = static_cast<std::size_t>(actor.request);
  if (number >= digest.requests.size()) digest.requests.resize(number + 1);
  auto& request = digest.requests[number];
  request.user = actor.user;
  request.node = static_cast<std::uint8_t>(actor.node);
  take_in_request(request, event);
  if (const auto* change = event.key_change()) take_in_key_change(digest, actor, event, *change);
}

}  // namespace

Digest Digest::of(const History& history) {
  Digest digest;
  digest.summary =
      history.read([&](const Actor& actor, const Event& event) { take_in(digest, actor, event); });
  std::ranges::stable_sort(digest.faults, {}, &InjectedFault::at);
  return digest;
}

}  // namespace seckill
