#include "sim/service/judge/key_values.h"

#include <fnmatch.h>

#include "sim/service/profile/held_locks.h"
#include "sim/service/stores/key_names.h"

namespace seckill::racing {

KeyValues::Changes KeyValues::changes_by(const ScheduleLog& log, const KnownLocks& locks,
                                         StoreSet& stores) {
  auto& redis = stores.redis();
  std::set<RedisKey> written;
  for (const auto& entry : log.entries) {
    if (!entry.ran() || entry.request == no_request) continue;
    for (const auto& [key, change, was_changed] : entry.ran()->call->keys) {
      if (was_changed && !(entry.ran()->call->sent.runs_script && stores.is_of_job_queue(key)))
        written.insert(key);
    }
  }
  for (const auto& lock : locks_in(log, locks)) written.erase(lock);
  Changes changes;
  if (written.empty()) return changes;
  const auto& start = *redis.starting_state();
  for (auto& [key, text] : start.changed_keys(redis.admin())) {
    const auto ttl = text ? redis.ttl_of(key) : start.ttl_of(key.first, key.second);
    if (written.contains(key))
      changes[{key.first, without_random_parts(key.second)}].insert(
          {std::move(text), ttl >= 0, !start.has(key.first, key.second)});
  }
  return changes;
}

std::multiset<std::string> KeyValues::comparable(const Changes& changes,
                                                 const RedisKey& key) const {
  std::multiset<std::string> texts;
  for (const auto& value : changes.contains(key) ? changes.at(key) : std::multiset<Value>{}) {
    const auto text = value.text.value_or("(removed)");
    texts.insert(variations_.contains(key) ? pattern_of(text) : text);
  }
  return texts;
}

KeyValues::Changes KeyValues::with_steady_names(const Changes& changes) const {
  Changes renamed;
  for (const auto& [key, values] : changes) {
    if (is_ignored(key)) continue;
    const RedisKey pattern{key.first, pattern_of(key.second)};
    renamed[numbered_.contains(pattern) ? pattern : key].insert(values.begin(), values.end());
  }
  return renamed;
}

void KeyValues::note_differences(const Changes& first, const Changes& second) {
  for (const auto& [key, values] : first) {
    if (!second.contains(key)) numbered_.emplace(key.first, pattern_of(key.second));
  }
  const auto one = with_steady_names(first), other = with_steady_names(second);
  for (const auto& [key, values] : one) {
    if (comparable(one, key) == comparable(other, key)) continue;
    variations_.try_emplace(key, Variation::in_numbers);
    // A value that is one number has nothing left to compare.
    if (comparable(one, key) != comparable(other, key) ||
        comparable(one, key).contains("string \"#\""))
      variations_[key] = Variation::in_all;
  }
}

bool KeyValues::is_ignored(const RedisKey& key) const {
  const auto is_named = [&](const std::string& glob) {
    return fnmatch(glob.c_str(), key.second.c_str(), 0) == 0;
  };
  return (variations_.contains(key) && variations_.at(key) == Variation::in_all) ||
         std::ranges::count(race_.ignored, key.second) > 0 ||
         std::ranges::any_of(service_.ignored_keys, is_named);
}

std::vector<RedisKey> KeyValues::differing(const Changes& its, const Changes& serials) const {
  const auto raced = with_steady_names(its), serial = with_steady_names(serials);
  auto all = serial;
  all.insert(raced.begin(), raced.end());
  std::vector<RedisKey> keys;
  for (const auto& [key, values] : all) {
    // A key may be a cache entry if it expires, or if there is a database to fill it from.
    const bool may_be_cached = service_.database || std::ranges::all_of(values, &Value::expires);
    const auto is_there = [](const Value& value) { return value.text.has_value(); };
    const bool is_absent = raced.contains(key) ? std::ranges::none_of(raced.at(key), is_there)
                                               : std::ranges::all_of(values, &Value::is_new);
    if (!is_ignored(key) && !(is_absent && may_be_cached) &&
        comparable(raced, key) != comparable(serial, key))
      keys.push_back(key);
  }
  return keys;
}

std::vector<std::string> KeyValues::varying() const {
  std::vector<std::string> names;
  for (const auto& [key, variation] : variations_) {
    if (variation == Variation::in_all) names.push_back(escaped_bytes(key.second));
  }
  return names;
}

}  // namespace seckill::racing
