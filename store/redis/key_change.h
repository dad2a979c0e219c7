// What a command did to a lock's key. Every driver gathers this evidence in the same form.
#pragma once

#include <array>

#include "store/base/names.h"
#include "store/redis/redis.h"

namespace seckill {

// A place in one master's own order of commands.
struct RedisPlace {
  int master = 0;
  std::int64_t sequence = 0;

  auto operator<=>(const RedisPlace&) const = default;
};

// What a command did to the value of a key that was already there.
enum class ValueChange : std::uint8_t {
  none,
  taken_over,  // An acquire wrote its own value over the holder's, and granted the lock.
  joined,  // An acquire granted a lock that is a hash or a set, and that another may still be in.
  overwritten,  // Some other command wrote over the holder's value.
};

inline constexpr auto value_changes =
    std::to_array<Named<ValueChange>>({{ValueChange::none, "none"},
                                       {ValueChange::taken_over, "taken-over"},
                                       {ValueChange::joined, "joined"},
                                       {ValueChange::overwritten, "overwritten"}});

// `before` and `after` are what GET answered on each side of the command. `grants` says whether
// the command was an acquire that answered yes.
ValueChange value_change(const Reply& before, const Reply& after, bool grants);

struct KeyChange {
  RedisPlace place = {};
  std::int64_t ttl_before = ttl_no_key;
  std::int64_t ttl_after = ttl_no_key;
  ValueChange value = ValueChange::none;
  int lock = 0;  // Which lock's key it is, where that is not simply its sender's buyer's.

  // A number that all changes of one lock share.
  int lock_number(int buyer) const { return lock != 0 ? lock : buyer; }
  bool existed() const { return ttl_before != ttl_no_key; }
  bool exists() const { return ttl_after != ttl_no_key; }
  bool extended() const { return ttl_before >= 0 && ttl_after > ttl_before; }
  // Some releases end a lease by cutting it to 1 ms.
  bool cut_lease() const { return ttl_after >= 0 && ttl_after <= 1 && ttl_before > 1; }
  bool removed_key() const { return existed() && !exists(); }
  // Whether the key is now that of the request which sent the command.
  bool took_key() const {
    return exists() &&
           (!existed() || value == ValueChange::taken_over || value == ValueChange::joined);
  }

  // Up to `gap` passed between the two readings, so a lease that was about to end may have ended by
  // itself. That is nobody's unlock, and whoever holds the key afterwards took it afresh.
  void allow_for_expiry(Duration gap);
};

}  // namespace seckill
