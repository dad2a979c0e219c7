// Two requests held one buyer's lock at once. A request records its grant after it has the lock,
// and its leaving before it lets go, so these times never make its turn look longer than it was.
#include <algorithm>

#include "sim/audit/sale_facts.h"

namespace seckill {

Evidence check_two_holders(const SaleFacts& facts) {
  const auto& digest = facts.digest;
  std::vector<std::tuple<int, Duration, int>> grants;
  for (int number = 0; number < digest.size(); ++number) {
    const auto& request = digest.request(number);
    if (request.granted != never) grants.emplace_back(request.user, request.granted, number);
  }
  std::ranges::sort(grants);
  const auto stays_until = [&](int number) {
    return std::min(digest.request(number).leaving, digest.request(number).end);
  };
  Evidence evidence;
  int longest = no_request;  // of this buyer's holders so far, the one that stays longest
  for (const auto& [user, granted, number] : grants) {
    const bool same_lock = longest != no_request && digest.request(longest).user == user;
    if (same_lock && stays_until(longest) > granted)
      evidence.add({.user = user, .requests = {longest, number}, .at = granted});
    if (!same_lock || stays_until(number) > stays_until(longest)) longest = number;
  }
  return evidence;
}

}  // namespace seckill
