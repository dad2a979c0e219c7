#include "lockimpl/registry.h"

namespace seckill {

// Each is defined in the lock's own file.
LockKind no_lock(), mutex_lock(), two_step_lock(), setnx_lock(), token_lock(), lua_lock(),
    watchdog_lock(), redlock(), fenced_write_lock(), fenced_lock(), mysql_lock(), zookeeper_lock(),
    script_lock();

std::span<const LockKind> lock_kinds() {
  static const std::array kinds{
      no_lock(),    mutex_lock(),     two_step_lock(), setnx_lock(),        token_lock(),
      lua_lock(),   watchdog_lock(),  redlock(),       fenced_write_lock(), fenced_lock(),
      mysql_lock(), zookeeper_lock(), script_lock()};
  return kinds;
}

}  // namespace seckill
