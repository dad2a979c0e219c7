// The rules about a lock's key. The audit applies them to a whole history, and the explorer to each
// step as it goes.
#pragma once

#include <utility>

#include "sim/history/event.h"

namespace seckill {

// Whose is one key on one master? It belongs to the request whose command last made it exist.
// Its value would not tell: values repeat across nodes, and some locks are hashes.
struct Ownership {
  int owner = no_request;
  int owner_on_replica = no_request;

  // Another request has a part in the key too: an earlier holder in the same hash, or a renewal
  // that wrote its own value over the owner's. It is an int so that there is no padding to hash.
  int is_shared = 0;

  // Returns the request whose lock this command removed, if that was another's.
  int observe(int request, const KeyChange& change, Access access) {
    if (change.value == ValueChange::overwritten && access == Access::write && request != owner)
      is_shared = 1;
    if (change.took_key()) {
      is_shared =
          change.value == ValueChange::joined && (is_shared != 0 || owner != request) ? 1 : 0;
      owner = request;
    }
    // What stays in a shared key after its owner's release is the other request's.
    if (is_shared != 0 && access == Access::unlock && owner == request) owner = no_request;
    if (change.exists()) return no_request;
    const int robbed = change.existed() && owner != request ? owner : no_request;
    owner = no_request;
    is_shared = 0;
    return robbed;
  }

  void cut_replica() { owner_on_replica = owner; }
  void promote_replica() { owner = std::exchange(owner_on_replica, no_request); }
  void restart() { owner = no_request; }
};

// Whether a key that its owner leaves behind, with `ttl` ms to live, is stuck. A fault excuses a
// lock that its lease will soon clear away.
inline bool is_stuck(std::int64_t ttl, bool struck, Duration max_lockout) {
  return ttl == ttl_forever || (ttl > 0 && (!struck || ttl > in_ms(max_lockout)));
}

}  // namespace seckill
