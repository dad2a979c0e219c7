#include "sim/service/judge/queued_orders.h"

namespace seckill::racing {

bool only_queues_its_order(const ScheduleLog& lone, const StoreSet& stores) {
  Footprint changed, queues;
  bool has_replied = false;
  for (const auto& entry : lone.entries) {
    has_replied = has_replied || entry.is<LogEntry::Replied>();
    if (!entry.ran() || entry.request == no_request) continue;
    const auto& effect = entry.ran()->call->effect;
    // The request may have waited for what its consumer has to say.
    if (!has_replied && entry.column > 0 && !entry.ran()->call->fetches &&
        !entry.ran()->brings_work)
      return false;
    changed.add(effect.changed);
    if (entry.ran()->brings_work && entry.ran()->call->fetches) queues.add(effect.touched);
  }
  const auto is_of_job_queue = [&](const KeyReading& one) {
    return stores.is_of_job_queue(one.key);
  };
  const auto may_decide = [&](const LogEntry& entry) {
    if (!entry.ran() || entry.request == no_request || entry.column > 0) return false;
    const auto& call = *entry.ran()->call;
    if (call.sent.store == Store::http || call.effect.touched.is_everything()) return true;
    if (!call.keys.empty() && std::ranges::all_of(call.keys, is_of_job_queue)) return false;
    return std::ranges::any_of(call.effect.touched.uses(), [&](const auto& row) {
      return changed.uses().contains(row.first) && !queues.uses().contains(row.first);
    });
  };
  return !queues.empty() && !changed.is_everything() &&
         std::ranges::none_of(lone.entries, may_decide);
}

}  // namespace seckill::racing
