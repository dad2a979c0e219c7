// A request removed a lock that was another's.
#include "sim/audit/sale_facts.h"

namespace seckill {

Evidence check_foreign_unlock(const SaleFacts& facts) {
  Evidence evidence;
  for (const auto& removal : facts.locks.removals) {
    evidence.add({.user = facts.digest.request(removal.remover).user,
                  .requests = {removal.owner, removal.remover},
                  .at = removal.at});
  }
  return evidence;
}

}  // namespace seckill
