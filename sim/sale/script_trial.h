#pragma once

#include <set>

#include "lockimpl/lock.h"
#include "sim/history/history.h"

namespace seckill {

// Tries the user's scripts, one call at a time, on a Redis that nothing else uses.
class ScriptTrial {
 public:
  // Stand-ins that no script would have in a key's name by chance.
  static constexpr int first_buyer = 734'002'181, second_buyer = 918'200'438;
  static constexpr const char* first_owner = "5eed0001-1";

  ScriptTrial(Redis& redis, const LockSettings& settings, const UserScript& acquire);

  // The lock's key, and then the other keys that expire with it. Empty if no key could be the lock.
  std::vector<std::string> keys_of(int buyer);
  // Whether one key holds both buyers' locks, as a hash with a field for each would.
  bool holds_both_locks(int buyer, int other);
  // `key` is the first buyer's.
  LockTiming timing_of(const std::string& key);
  void clear() { redis_.call({"FLUSHALL"}); }

 private:
  // The signs that a key is the lock, the surest first. A counter that outlives the release has
  // none.
  struct Signs {
    bool removing_it_lets_a_rival_in = false;
    bool release_removes_it = false;
    bool expires = false;
    bool is_the_key_we_gave = false;

    auto operator<=>(const Signs&) const = default;
  };

  std::set<std::string> start(int buyer, const char* owner);
  bool lets_rival_in(int buyer, const std::string& key);
  std::int64_t expiry_for(Duration lease, const std::string& key, const UserScript* renew);
  Duration hidden_expiry(std::int64_t ttl) const;
  bool grants(int buyer, const char* owner) {
    return acquire_.script.says_yes(run(acquire_, buyer, owner));
  }
  Reply run(const UserScript& script, int buyer, const char* owner);
  std::int64_t ttl_of(const std::string& key) { return redis_.call({"PTTL", key}).number; }
  std::set<std::string> keys();

  Redis& redis_;
  const LockSettings& settings_;
  const UserScript& acquire_;
  Duration lease_;  // that the scripts are given; usually so long that no key expires in a trial
};

}  // namespace seckill
