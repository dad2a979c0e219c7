#include "sim/sale/script_trial.h"

#include <map>
#include <utility>

#include "store/redis/memory/memory_redis.h"

namespace seckill {
namespace {

constexpr const char* second_owner = "5eed0002-2";
constexpr std::size_t most_keys = 16;

}  // namespace

ScriptTrial::ScriptTrial(Redis& redis, const LockSettings& settings, const UserScript& acquire)
    : redis_(redis),
      settings_(settings),
      acquire_(acquire),
      lease_(std::max<Duration>(settings.lease, std::chrono::seconds(10))) {}

std::vector<std::string> ScriptTrial::keys_of(int buyer) {
  const auto by_other_owner = start(buyer, second_owner);
  const auto written = start(buyer, first_owner);
  if (written.empty() || written.size() > most_keys) return {};
  std::map<std::string, std::int64_t> ttl;
  for (const auto& key : written) ttl[key] = ttl_of(key);
  run(settings_.release.value_or(UserScript(unlock_script(), UserScript::usual_lock_call)), buyer,
      first_owner);
  const auto left = keys();
  const bool release_frees = grants(buyer, second_owner);
  start(buyer, first_owner);
  const bool excludes = !grants(buyer, second_owner);

  std::optional<std::string> lock;
  Signs best;
  for (const auto& key : written) {
    if (!by_other_owner.contains(key)) continue;
    const Signs signs{excludes && lets_rival_in(buyer, key), !left.contains(key),
                      ttl.at(key) != ttl_forever, key == lock_name(buyer)};
    if (signs <= best) continue;
    best = signs;
    lock = key;
  }
  // If the key stays although the lock is free again, its presence says nothing.
  if (!lock || (excludes && release_frees && left.contains(*lock))) return {};
  std::vector names{*lock};
  for (const auto& key : written) {
    if (key != *lock && ttl.at(key) != ttl_forever && !left.contains(key)) names.push_back(key);
  }
  return names;
}

bool ScriptTrial::holds_both_locks(int buyer, int other) {
  start(buyer, first_owner);
  return !grants(buyer, second_owner) && grants(other, second_owner);
}

LockTiming ScriptTrial::timing_of(const std::string& key) {
  using std::chrono::milliseconds;
  const auto lease = in_ms(settings_.lease);
  // A script that counts in whole seconds rounds a short lease up a long way, and is still right.
  const auto rounded_up = in_ms(std::chrono::ceil<std::chrono::seconds>(settings_.lease));
  const auto is_too_long = [&](std::int64_t expiry) {
    return 2 * expiry > 3 * lease && expiry > rounded_up;
  };
  LockTiming timing{settings_.lease};
  const auto ttl = expiry_for(settings_.lease, key, nullptr);
  timing.hidden_expiry = hidden_expiry(ttl);
  const auto expiry = timing.hidden_expiry > Duration{} ? in_ms(timing.hidden_expiry) : ttl;
  // On a busy machine a short lease is well under way before it is read, so a long one must agree.
  const bool is_too_short =
      ttl > 0 && 2 * ttl < lease && 2 * expiry_for(lease_, key, nullptr) < in_ms(lease_);
  if (is_too_long(expiry) || is_too_short) timing.odd_expiry = milliseconds(expiry);
  if (!settings_.renew) return timing;
  const auto renewed = expiry_for(settings_.lease, key, &*settings_.renew);
  if (renewed == ttl_forever && ttl != ttl_forever)
    timing.odd_renewed_expiry = LockTiming::for_ever;
  if (is_too_long(renewed) && renewed > 2 * std::max(lease, ttl) + lease)
    timing.odd_renewed_expiry = milliseconds(renewed);
  return timing;
}

// Time cannot be skipped in a real Redis, so this trial runs in the explorer's.
Duration ScriptTrial::hidden_expiry(std::int64_t ttl) const {
  constexpr std::int64_t a_week_in_ms = std::int64_t{7} * 86'400'000;
  Keyspace keyspace;
  LuaEngine lua;
  MemoryRedis redis(keyspace, lua);
  ScriptTrial trial(redis, settings_, acquire_);
  trial.lease_ = settings_.lease;
  const auto is_free_after = [&](std::int64_t ms) {
    keyspace = {};
    trial.run(acquire_, first_buyer, first_owner);
    keyspace.let_pass(ms);
    return trial.grants(first_buyer, second_owner);
  };
  try {
    std::int64_t held = 0;
    std::int64_t free = ttl == ttl_forever ? a_week_in_ms : ttl / 2;
    if (free <= 0 || is_free_after(held) || !is_free_after(free)) return {};
    while (free - held > 1) {
      const auto middle = (held + free) / 2;
      (is_free_after(middle) ? free : held) = middle;
    }
    return std::chrono::milliseconds(free);
  } catch (const UsageError&) {
    return {};  // The script needs something that only a real Redis has.
  }
}

// The expiry of a fresh lock that asks for this lease, in ms; after one renewal, if there is a
// script.
std::int64_t ScriptTrial::expiry_for(Duration lease, const std::string& key,
                                     const UserScript* renew) {
  const auto usual = std::exchange(lease_, lease);
  start(first_buyer, first_owner);
  if (renew) run(*renew, first_buyer, first_owner);
  lease_ = usual;
  return ttl_of(key);
}

// Acquires on an empty Redis, and returns the keys that this wrote.
std::set<std::string> ScriptTrial::start(int buyer, const char* owner) {
  clear();
  run(acquire_, buyer, owner);
  return keys();
}

bool ScriptTrial::lets_rival_in(int buyer, const std::string& key) {
  start(buyer, first_owner);
  redis_.call({"DEL", key});
  return grants(buyer, second_owner);
}

Reply ScriptTrial::run(const UserScript& script, int buyer, const char* owner) {
  const auto request = owner == std::string_view(first_owner) ? 1 : 2;
  return redis_.eval(
      script.call({.key = lock_name(buyer),
                   .owner = owner,
                   .lease = lease_,
                   .user = buyer,
                   .order_id = request,
                   .now_ms = script.reads_clock() ? ms_in_time(redis_.call({"TIME"})) : 0}));
}

std::set<std::string> ScriptTrial::keys() {
  std::set<std::string> names;
  for (const auto& item : redis_.call({"KEYS", "*"}).items) names.insert(item.text);
  return names;
}

}  // namespace seckill
