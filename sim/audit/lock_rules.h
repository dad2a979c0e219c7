// The rules about a lock's key. The audit applies them to a whole history, and the explorer to each
// step as it goes.
#pragma once

#include <utility>

#include "sim/history/history.h"

namespace seckill {

// Whose is one key on one master? It belongs to the request whose command last made it exist.
// Its value would not tell: values repeat across nodes, and some locks are hashes.
struct Ownership {
  int owner = no_request;
  int owner_on_replica = no_request;

  // Another request has a part in the key too: an earlier holder in the same hash, or a renewal
  // that wrote its own value over the owner's. These flags are numbers, to leave no padding to
  // hash.
  std::int16_t is_shared = 0;
  std::int16_t was_released = 0;  // The owner's release has run, and has left the key.

  // Returns the request whose lock this command removed, if that was another's.
  int observe(int request, const KeyChange& change, Access access) {
    if (!change.exists()) {
      const bool robs = change.existed() && owner != request && was_released == 0;
      const int robbed = robs ? owner : no_request;
      *this = {no_request, owner_on_replica};
      return robbed;
    }
    const bool is_anothers = owner != request;
    const bool cuts_lease = access == Access::unlock && change.cut_lease();
    if (cuts_lease && is_anothers && was_released == 0) return std::exchange(owner, no_request);
    if (change.took_key()) {
      const bool joins = change.value == ValueChange::joined && (is_anothers || is_shared != 0);
      *this = {request, owner_on_replica, joins};
    } else if (is_anothers && change.value == ValueChange::overwritten && access == Access::write) {
      is_shared = 1;
    } else if (!is_anothers && access == Access::unlock) {
      was_released = 1;
      if (is_shared != 0) owner = no_request;  // What stays is the other request's.
    }
    return no_request;
  }

  void cut_replica() { owner_on_replica = owner; }
  void promote_replica() { *this = {owner_on_replica}; }
  void restart() { *this = {no_request, owner_on_replica}; }
};

// A lock that is renewed this often after its request has ended will never expire. A single renewal
// may only have been on its way.
inline constexpr int renewals_of_a_stuck_lock = 2;

// Whether a key that its owner leaves behind, with `ttl` ms to live, is stuck. A fault excuses a
// lock that its lease will soon clear away. Some releases end a lease by cutting it to 1 ms.
inline bool is_stuck(std::int64_t ttl, bool struck, const RunSummary& summary) {
  if (ttl != ttl_forever && ttl <= 1) return false;
  if (!struck) return true;
  if (const auto hidden = summary.timing.hidden_expiry; hidden > Duration{})
    return hidden > summary.max_lockout;
  return ttl == ttl_forever || ttl > in_ms(summary.max_lockout);
}

}  // namespace seckill
