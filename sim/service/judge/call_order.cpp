#include "sim/service/judge/call_order.h"

#include <utility>

#include "sim/service/profile/held_locks.h"

namespace seckill::racing {

bool PlacedCall::reads() const {
  if (is_on_lock || call.effect.failed || call.ends_transaction || has_read().empty()) return false;
  // A DEL that finds nothing was still meant as a write.
  const bool is_removal = call.sent.verb == "del" || call.sent.verb == "unlink";
  return is_sql() ? call.sent.access != Access::write || call.sent.verb == "select"
                  : is_redis() && !call.effect.has_written && !call.fetches && !is_removal;
}

std::string PlacedCall::subject() const {
  if (!call.sent.target.empty()) return call.sent.target;
  if (!is_sql() && !call.keys.empty()) return call.keys.front().key.second;
  if (!is_sql()) return call.sent.keys.empty() ? call.sent.verb : call.sent.keys.front();
  return call.sent.effect.table.empty() ? call.label : call.sent.effect.table;
}

CallOrder::CallOrder(const ScheduleLog& log, const KnownLocks& known)
    : lock_keys_(locks_in(log, known)) {
  for (const auto& entry : log.entries) {
    const auto* ran = entry.ran();
    if (!ran || ran->is_renewal) continue;
    const auto& call = *ran->call;
    const bool locks_rows = call.sent.access == Access::lock && !call.sent.effect.table.empty();
    calls_.push_back({entry, call, ran->was_kept, !name_of_lock(call).empty() && !locks_rows});
  }
  std::map<std::int64_t, std::vector<PlacedCall*>> open;  // by connection
  for (auto& one : calls_) {
    auto& transaction = open[one.call.connection];
    transaction.push_back(&one);
    one.start = transaction.front();
    if (one.call.effect.transaction == Effect::Transaction::open) continue;
    for (auto* member : std::exchange(transaction, {})) member->end = &one;
  }
}

std::string CallOrder::name_of_lock(const Call& call) const {
  const auto& sent = call.sent;
  if (sent.store == Store::sql)
    return sent.access == Access::lock || sent.access == Access::unlock ? "sql " + sent.effect.lock
                                                                        : "";
  for (const auto& reading : call.keys) {
    if (lock_keys_.contains(reading.key)) return "key " + reading.key.second;
  }
  return "";
}

std::map<std::string, const PlacedCall*> CallOrder::locks_before(const PlacedCall& moment) const {
  std::map<std::string, const PlacedCall*> locks;
  for (const auto& one : std::span(calls_.data(), &moment)) {
    const auto& call = one.call;
    if (!one.is_by_same_actor_as(moment) || call.effect.failed || name_of_lock(call).empty())
      continue;
    const auto takes_key = [](const KeyReading& reading) { return reading.change.took_key(); };
    bool has_it = std::ranges::any_of(call.keys, takes_key);
    // A lock on rows ends with its transaction, and one that found no row keeps nobody out.
    if (one.is_sql() && call.sent.access == Access::lock)
      has_it = one.is_on_lock ? call.result.reply != "0" && call.result.reply != "f"
                              : one.start == moment.start && call.result.rows > 0;
    if (has_it) locks[name_of_lock(call)] = &one;
  }
  return locks;
}

const PlacedCall* CallOrder::release_of(const PlacedCall& taken) const {
  const auto removes_key = [](const KeyReading& reading) {
    return reading.change.removed_key() || reading.change.cut_lease();
  };
  return first_that([&](const PlacedCall& one) {
    return &one > &taken && one.is_by_same_actor_as(taken) &&
           name_of_lock(one.call) == name_of_lock(taken.call) &&
           (one.is_sql() ? one.call.sent.access == Access::unlock
                         : std::ranges::any_of(one.call.keys, removes_key));
  });
}

const Call* CallOrder::twin_in(const ScheduleLog& other, const PlacedCall& one) const {
  const auto is_alike = [&](const LogEntry& entry) {
    return entry.ran() && entry.request == one.entry.request &&
           entry.ran()->call->form == one.call.form;
  };
  auto earlier =
      all_that([&](const PlacedCall& each) { return &each < &one && is_alike(each.entry); }).size();
  for (const auto& entry : other.entries) {
    if (is_alike(entry) && earlier-- == 0) return entry.ran()->call.get();
  }
  return nullptr;
}

}  // namespace seckill::racing
