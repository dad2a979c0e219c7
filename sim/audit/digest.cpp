#include "sim/audit/digest.h"

#include <algorithm>
#include <limits>

#include "store/base/text.h"

namespace seckill {
namespace {

// A refused SET NX, as a waiter sends by the hundred, tells nothing new.
bool changes_nothing(const KeyChange& key_change) {
  if (key_change.ttl_before < 0 || key_change.ttl_after < 0) {
    return key_change.ttl_before == ttl_forever && key_change.ttl_after == ttl_forever;
  }
  return key_change.ttl_after == key_change.ttl_before;
}

void take_in(Digest& digest, const Actor& actor, const Event& event) {
  if (event.mark == Mark::fault || event.mark == Mark::cut) {
    std::optional<FaultKind> kind;
    if (event.mark == Mark::fault) kind = choose(fault_kinds, event.text, "fault").value;
    digest.faults.push_back({event.at, kind, actor, event.key_change.value_or(KeyChange{})});
    return;
  }
  if (actor.request == no_request) return;
  const auto number = static_cast<std::size_t>(actor.request);
  if (number >= digest.requests.size()) digest.requests.resize(number + 1);
  auto& request = digest.requests[number];
  request.user = actor.user;
  request.node = static_cast<std::uint8_t>(actor.node);
  if (event.key_change && !changes_nothing(*event.key_change)) {
    const auto& key_change = *event.key_change;
    const auto ttl = std::min<std::int64_t>(key_change.ttl_after, std::numeric_limits<int>::max());
    digest.key_changes.push_back({event.at, key_change.sequence, static_cast<int>(ttl), actor.user,
                                  actor.request, static_cast<std::uint8_t>(key_change.master),
                                  key_change.ttl_before != ttl_no_key});
  }
  if (event.mark == Mark::begin) request.begin = event.at;
  if (event.mark == Mark::met) request.met_held_lock = true;
  if (event.mark == Mark::granted) request.granted = event.at;
  if (event.mark == Mark::leaving) request.leaving = event.at;
  if (event.mark == Mark::end) {
    request.end = event.at;
    request.outcome = choose(outcomes, event.text, "outcome").value;
    request.order_id = to_number(event.result).value_or(0);
  }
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
