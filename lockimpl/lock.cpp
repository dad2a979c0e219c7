#include "lockimpl/lock.h"

#include <algorithm>

namespace seckill {

Lock::Lock(Host& host, const LockSettings& settings, std::int64_t user)
    : host_(host),
      settings_(settings),
      user_(user),
      key_(host.lock_key(user)),
      owner_(host.identity().owner()),
      lease_ms_(std::to_string(in_ms(settings.lease))) {}

Acquired Lock::acquired(const Reply& reply) {
  if (reply.lost()) return Acquired::unknown;
  if (reply.is_busy()) return Acquired::failed;
  return reply.is_yes() ? Acquired::yes : Acquired::held_by_other;
}

void Lock::keep_renewing(std::function<bool(Host& timer)> renew) {
  const std::chrono::milliseconds period(std::max<std::int64_t>(1, in_ms(settings_.lease) / 3));
  host_.start_timer(period, [renew = std::move(renew)](Host& timer) {
    timer.step(Step::renew);
    return renew(timer);
  });
}

const Script& unlock_script() {
  static const auto script = Script::built_in("lockimpl/lua/unlock.lua");
  return script;
}

}  // namespace seckill
