#include "sim/service/named_locks.h"

namespace seckill {

void NamedLocks::follow(const ProxiedCall& call) {
  const auto& sent = call.call;
  if (sent.access == Access::unlock) asked_for_.erase({call.session, sent.effect.lock});
  const bool lasts =
      !sent.named_lock.empty() || sent.signature.find("advisory_lock") != std::string::npos;
  if (sent.access == Access::lock && lasts) asked_for_[{call.session, sent.effect.lock}] = sent;
}

std::string NamedLocks::find_kept(RunningService& running) const {
  using namespace std::chrono_literals;
  // It is a copy, because an unlock may come while we wait.
  for (const auto& row : std::map(asked_for_)) {
    const auto is_free = [&] {
      return !running.database()->admin().has_named_lock(row.first.first, row.second.named_lock);
    };
    if (!running.await(2s, is_free, 5ms)) return row.second.text;
  }
  return "";
}

}  // namespace seckill
