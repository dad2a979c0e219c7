// A request left its lock behind. A lock that is left on several masters counts once.
#include <set>

#include "sim/audit/lock_rules.h"
#include "sim/audit/sale_facts.h"

namespace seckill {

Evidence check_stuck_lock(const SaleFacts& facts) {
  Evidence evidence;
  std::set<int> counted;
  for (const auto& left : facts.locks.leftovers) {
    if (is_stuck(left.ttl, left.struck, facts.digest.summary) && counted.insert(left.owner).second)
      evidence.add(
          {.user = facts.digest.request(left.owner).user, .requests = {left.owner}, .at = left.at});
  }
  return evidence;
}

}  // namespace seckill
