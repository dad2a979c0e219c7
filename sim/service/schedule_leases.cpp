// Ending a service's leases, and watching whether anything renews them.
#include "sim/audit/lock_rules.h"
#include "sim/service/schedule_runner.h"
#include "store/base/duration.h"
#include "store/base/text.h"

namespace seckill {
namespace {

using namespace std::chrono_literals;
using Renewal = LearntBehaviour::Renewal;

// A lease up to this long is watched to its end. Of a longer one we see only the start, which is
// still enough for Redisson's first renewal.
constexpr auto longest_watched_lease = 60s;
constexpr auto glance_at_long_lease = 12s;

Duration time_to_watch(std::int64_t lease_ms) {
  const std::chrono::milliseconds lease(lease_ms);
  return lease > longest_watched_lease ? Duration(glance_at_long_lease) : lease + 50ms;
}

std::string why_renewals_are_unseen(std::int64_t lease_ms) {
  const std::chrono::milliseconds lease(lease_ms);
  if (lease <= longest_watched_lease) return std::string(client_gave_up);
  return fmt::format(
      "only a real wait shows whether a lock is renewed, and this lease is {}. "
      "Make it at most 60 s for the test, or try pause",
      rough_text(lease));
}

}  // namespace

std::int64_t ScheduleRunner::lease_left(const RedisKey& lock) {
  return read_keys({.database = lock.first, .keys = {lock.second}}).front().first;
}

std::int64_t ScheduleRunner::lease_left(int request) {
  std::int64_t longest = ttl_no_key;
  for (const auto& lock : progress(request).locks) longest = std::max(longest, lease_left(lock));
  return longest;
}

void ScheduleRunner::remove_lock(int request, const RedisKey& lock, bool is_eviction) {
  const auto ttl = lease_left(lock);
  if (ttl == ttl_no_key) return;
  auto& redis = running_.redis();
  redis.demand({"DEL", lock.second});
  log(request, LogEntry::LeaseCut{{lock, {{0, ++sequence_}, ttl, ttl_no_key}}, is_eviction});
  for (auto& each : progress_) each.refused_by.erase(lock);
  // A waiter may sleep until the lease would have ended, unless it hears of an unlock on a channel.
  for (const auto& channel : redis.demand({"PUBSUB", "CHANNELS"}).items) {
    if (channel.text.find(lock.second) != std::string::npos)
      redis.demand({"PUBLISH", channel.text, "0"});
  }
}

// Real leases run to hours, so we do to each key what its expiry would.
void ScheduleRunner::end_leases(int request) {
  for (const auto& lock : std::exchange(progress(request).locks, {})) {
    const bool is_anothers = std::ranges::any_of(
        progress_, [&](const Progress& other) { return other.locks.contains(lock); });
    if (!is_anothers && lease_left(lock) >= 0) remove_lock(request, lock, false);
  }
}

void ScheduleRunner::remember_lock(int request, const RedisKey& lock) {
  progress(request).locks.insert(lock);
  const auto family = family_of(lock.second);
  auto& value = learnt_.lock_values[family][progress(request).node];
  if (!value.empty() || lease_left(lock) == ttl_no_key) return;
  value = running_.redis().demand({"DUMP", lock.second}).text;
  learnt_.lock_types[family] = running_.redis().demand({"TYPE", lock.second}).text;
}

// 0 unless the call tries to take a lock that is a set or a hash.
std::int64_t ScheduleRunner::members_of_lock(const StoreCall& acquire) {
  static const std::map<std::string, std::string> counters{
      {"set", "SCARD"}, {"zset", "ZCARD"}, {"hash", "HLEN"}};
  if (acquire.keys.empty() ||
      !learnt_.locks.is_acquire(acquire, {acquire.database, acquire.keys.front()}))
    return 0;
  const auto& key = acquire.keys.front();
  const auto counter = counters.find(learnt_.lock_types[family_of(key)]);
  return counter == counters.end() ? 0 : running_.redis().call({counter->second, key}).number;
}

void ScheduleRunner::forget_lock(const RedisKey& lock) {
  learnt_.locks.forget(lock);
  for (int request = 0; request < size(); ++request) {
    progress(request).locks.erase(lock);
    racer(request).has_lock = !progress(request).locks.empty();
  }
}

// The best value is one that another node really wrote, since that may be the same as this node's.
void ScheduleRunner::take_locks_as_stand_in(int request) {
  const std::string owner = "another-holder", lease = "30000";
  for (const auto& lock : progress(request).locks) {
    if (lease_left(lock) != ttl_no_key) continue;
    const auto& key = lock.second;
    const auto& type = learnt_.lock_types[family_of(key)];
    const auto& values = learnt_.lock_values[family_of(key)];
    const auto other = std::ranges::find_if(values, [&](const auto& row) {
      return row.first != progress(request).node && !row.second.empty();
    });
    Command write{"SET", key, owner};
    if (type == "hash") write = {"HSET", key, owner, "1"};
    if (type == "set") write = {"SADD", key, owner};
    if (type == "zset") write = {"ZADD", key, "+inf", owner};
    if (other != values.end()) write = {"RESTORE", key, "0", other->second};
    running_.redis().demand(write);
    running_.redis().demand({"PEXPIRE", key, lease});
    stand_ins_locks_.insert(lock);
    log(request,
        LogEntry::TakenByStandIn{{lock, {{0, ++sequence_}, ttl_no_key, lease_left(lock)}}});
  }
}

void ScheduleRunner::watch(Duration limit, const std::function<bool()>& has_seen_enough) {
  const auto began = now();
  running_.allow_more_time(limit);
  running_.await(limit, has_seen_enough, 20ms);
  running_.allow_more_time(now() - began - limit);
  log_.watched += now() - began;
}

// Until the lock has expired, or has been renewed twice: one renewal may be the only one.
// Returns whether it was renewed.
bool ScheduleRunner::watch_renewals(int request, const RedisKey& lock) {
  auto& its = progress(request);
  const auto has_queued_renewal = [&] {
    return its.call && std::ranges::any_of(its.call->behind, [&](const StoreCall& call) {
             return std::ranges::count(call.keys, lock.second) > 0 && call.access != Access::read &&
                    !learnt_.request_labels.contains(label_of(call));
           });
  };
  const int& renewals = its.renewals_of[lock];
  const int at_first = renewals;
  while (renewals < at_first + 2) {
    const int before = renewals;
    watch(time_to_watch(lease_left(lock)), [&] {
      const bool had_replied = its.replied.has_value();
      look_at(request);
      const bool gave_up = !its.call || its.replied.has_value() != had_replied;
      return renewals > before || gave_up || has_queued_renewal() || lease_left(lock) == ttl_no_key;
    });
    // Behind a held command on the same connection a renewal cannot run, and so has no successor.
    if (has_queued_renewal()) return true;
    if (renewals == before) break;
  }
  return renewals > at_first;
}

// It is learnt once, by a real wait, in a place where a watchdog would be running.
Renewal ScheduleRunner::renewal_of(int request, const RedisKey& lock) {
  const auto family = family_of(lock.second);
  const auto lease = lease_left(lock);
  if (learnt_.renewals.contains(family)) return learnt_.renewals.at(family);
  if (!racer(request).within_lock || lease < 0) return Renewal::cannot_tell;
  const auto began = now();
  const bool was_renewed = watch_renewals(request, lock);
  const bool has_expired = lease_left(lock) == ttl_no_key && in_ms(now() - began) + 100 >= lease;
  if (has_expired) return learnt_.renewals[family] = Renewal::not_renewed;
  if (was_renewed) return learnt_.renewals[family] = Renewal::renewed;
  log_.doubt = why_renewals_are_unseen(lease);
  return learnt_.renewals[family] = Renewal::cannot_tell;
}

// Holds the next renewal of the request's lock. Returns false if none comes.
bool ScheduleRunner::await_renewal(int request) {
  auto& its = progress(request);
  its.wants_renewal = true;
  const auto lease = lease_left(request);
  watch(time_to_watch(lease), [&] {
    look_at(request);
    return its.renewal || !its.call || lease_left(request) < 0;
  });
  its.wants_renewal = false;
  if (!its.renewal) log_.trouble = "no renewal came";
  if (!its.renewal && (!its.call || lease_left(request) >= 0))
    log_.doubt = why_renewals_are_unseen(lease);
  return its.renewal != nullptr;
}

// After a fault, a request may have ended with its lock in place. That is harmless if the lease
// then runs out, so we look whether a watchdog is still at work, and then end the lease.
void ScheduleRunner::clear_leftovers() {
  const auto kind = std::ranges::find_if(
      log_.moves, [](const ServiceMove& move) { return move.fault.has_value(); });
  for (int request = 0; request < size() && log_.has_fault() && kind != log_.moves.end();
       ++request) {
    auto& its = progress(request);
    if (racer(request).state != State::done || its.locks.empty()) continue;
    const auto memory =
        fmt::format("{} {}", name_of(kind->fault.value_or(FaultKind::slow)), log_.struck_place);
    const bool may_be_renewed = std::ranges::any_of(its.locks, [&](const RedisKey& lock) {
      const auto known = learnt_.renewals.find(family_of(lock.second));
      return known == learnt_.renewals.end() || known->second != Renewal::not_renewed;
    });
    const int wanted = its.renewals + renewals_of_a_stuck_lock;
    for (bool goes_on = may_be_renewed && !learnt_.quiet_leftovers.contains(memory);
         goes_on && its.renewals < wanted;) {
      const std::chrono::milliseconds lease(lease_left(request));
      const int before = its.renewals;
      // Watchdogs renew within half a lease, and a short one is watched to its end anyway.
      if (lease > 0s && lease <= sale_.max_lockout)
        watch(std::min<Duration>(lease, 2s + lease / 2),
              [&] { return its.renewals > before || lease_left(request) < 0; });
      goes_on = its.renewals > before;
    }
    if (its.renewals < wanted) learnt_.quiet_leftovers.insert(memory);
    end_leases(request);
  }
}

}  // namespace seckill
