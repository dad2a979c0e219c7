#include "sim/sale/lock_keys.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "store/base/text.h"

namespace seckill {
namespace {

// Stand-ins that no script would have in a key's name by chance.
constexpr int first_buyer = 734'002'181, second_buyer = 918'200'437;
constexpr const char* first_owner = "5eed0001-1";
constexpr const char* second_owner = "5eed0002-2";
constexpr std::size_t most_keys = 16;
constexpr int most_buyers_tried_singly = 5000;

// Tries the user's scripts, one call at a time, on a Redis that nothing else uses.
class ScriptTrial {
 public:
  ScriptTrial(Redis& redis, const LockSettings& settings, const Script& acquire)
      : redis_(redis), settings_(settings), acquire_(acquire) {}

  // Empty if the acquire writes no key that could be the lock.
  std::vector<std::string> keys_of(int buyer) {
    const auto by_other_owner = start(buyer, second_owner);
    const auto written = start(buyer, first_owner);
    if (written.empty() || written.size() > most_keys) return {};
    std::map<std::string, std::int64_t> ttl;
    for (const auto& key : written) ttl[key] = ttl_of(key);
    run(settings_.release ? *settings_.release : unlock_script(), buyer, first_owner);
    const auto left = keys();
    const bool release_frees = grants(buyer, second_owner);
    start(buyer, first_owner);
    const bool excludes = !grants(buyer, second_owner);

    // The signs of a lock, the surest first. A counter that outlives the release has none of them.
    const auto signs_of = [&](const std::string& key) {
      return std::array{excludes && lets_rival_in(buyer, key), !left.contains(key),
                        ttl.at(key) != ttl_forever, key == lock_name(buyer)};
    };
    std::pair<std::array<bool, 4>, std::string> best;
    for (const auto& key : written) {
      if (by_other_owner.contains(key)) best = std::max(best, {signs_of(key), key});
    }
    const auto& lock = best.second;
    const bool has_signs = std::ranges::count(best.first, true) > 0;
    // If the key stays although the lock is free again, its presence says nothing.
    if (!has_signs || (excludes && release_frees && left.contains(lock))) return {};
    std::vector names{lock};
    for (const auto& key : written) {
      if (key != lock && ttl.at(key) != ttl_forever && !left.contains(key)) names.push_back(key);
    }
    return names;
  }

  // Whether one key holds several buyers' locks, as a hash with a field for each would.
  bool holds_many_locks() {
    start(first_buyer, first_owner);
    return !grants(first_buyer, second_owner) && grants(second_buyer, second_owner);
  }

  // The expiry that a fresh lock gets, in ms, when it asks for this lease.
  std::int64_t expiry_for(Duration lease, const std::string& key) {
    const auto usual = std::exchange(lease_, lease);
    start(first_buyer, first_owner);
    lease_ = usual;
    return ttl_of(key);
  }

  Duration long_lease() const { return lease_; }
  void clear() { redis_.call({"FLUSHALL"}); }

 private:
  // Acquires on an empty Redis, and returns the keys that this wrote.
  std::set<std::string> start(int buyer, const char* owner) {
    clear();
    run(acquire_, buyer, owner);
    return keys();
  }

  bool lets_rival_in(int buyer, const std::string& key) {
    start(buyer, first_owner);
    redis_.call({"DEL", key});
    return grants(buyer, second_owner);
  }

  bool grants(int buyer, const char* owner) { return run(acquire_, buyer, owner).is_yes(); }
  Reply run(const Script& script, int buyer, const char* owner) {
    return redis_.eval(script, {lock_name(buyer)}, {owner, std::to_string(in_ms(lease_))});
  }
  std::int64_t ttl_of(const std::string& key) { return redis_.call({"PTTL", key}).number; }
  std::set<std::string> keys() {
    std::set<std::string> names;
    for (const auto& item : redis_.call({"KEYS", "*"}).items) names.insert(item.text);
    return names;
  }

  Redis& redis_;
  const LockSettings& settings_;
  const Script& acquire_;
  // Long enough that no key expires during the trial.
  Duration lease_ = std::max<Duration>(settings_.lease, std::chrono::seconds(10));
};

std::string for_buyer(const std::string& name, int buyer) {
  return replace_all(name, std::to_string(first_buyer), std::to_string(buyer));
}

Duration odd_expiry_of(ScriptTrial& trial, Duration lease, const std::string& key) {
  const auto expiry = trial.expiry_for(lease, key);
  const bool too_long = 2 * expiry > 3 * in_ms(lease);
  // On a busy machine a short lease is well under way before it is read, so a long one must agree.
  const bool too_short = 2 * expiry < in_ms(lease) &&
                         2 * trial.expiry_for(trial.long_lease(), key) < in_ms(trial.long_lease());
  return std::chrono::milliseconds(expiry > 0 && (too_long || too_short) ? expiry : 0);
}

}  // namespace

LockKeys::LockKeys(const std::string& prefix) : pattern_{prefix + lock_name(first_buyer)} {}

LockKeys LockKeys::discover(Redis& redis, const Sale& sale) {
  LockKeys found;
  const auto& settings = sale.lock_settings;
  if (!settings.acquire) return found;
  ScriptTrial trial(redis, settings, *settings.acquire);
  found.pattern_ = trial.keys_of(first_buyer);
  const auto of_second = trial.keys_of(second_buyer);
  if (!found.pattern_.empty() && !of_second.empty()) {
    const auto& key = found.pattern_.front();
    found.odd_expiry_ = odd_expiry_of(trial, sale.lease(), key);
    found.shared_ = key == of_second.front();
    if (for_buyer(key, second_buyer) != of_second.front()) {
      found.pattern_.clear();
      for (int buyer = 1; buyer <= std::min(sale.users, most_buyers_tried_singly); ++buyer)
        found.by_buyer_.push_back(trial.keys_of(buyer));
    }
    if (found.shared_ && trial.holds_many_locks()) found.pattern_.clear();
  }
  trial.clear();
  return found;
}

void LockKeys::describe(const Sale& sale, RunSummary& summary) const {
  summary.max_lockout = sale.max_lockout;
  summary.one_lock = shared_;
  summary.lease = sale.lease();
  summary.odd_expiry = odd_expiry_;
}

const LockKeys::Names& LockKeys::names_of(int buyer) const {
  return buyer >= 1 && buyer <= std::ssize(by_buyer_)
             ? by_buyer_[static_cast<std::size_t>(buyer - 1)]
             : pattern_;
}

std::string LockKeys::lock_of(int buyer) const {
  const auto& names = names_of(buyer);
  return names.empty() ? "" : for_buyer(names.front(), buyer);
}

std::vector<std::string> LockKeys::all_of(int buyer, std::string_view owner) const {
  auto names = names_of(buyer);
  for (auto& name : names) name = replace_all(for_buyer(name, buyer), first_owner, owner);
  return names;
}

}  // namespace seckill
