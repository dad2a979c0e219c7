#include "sim/service/known_locks.h"

#include <fnmatch.h>

#include "store/base/text.h"

namespace seckill {
namespace {

bool changes_rows(const LoggedCall& logged) {
  return logged.call.store == Store::sql && logged.call.access == Access::write;
}

}  // namespace

std::string escaped_bytes(std::string_view bytes) {
  std::string text;
  for (const char c : bytes)
    text += c >= ' ' && c <= '~' ? std::string(1, c)
                                 : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
  return text;
}

// A buyer's id, which may be any text, usually follows the last colon. Before it, digits are left
// out, and so are the bytes in which Java writes a string's length.
std::string family_of(std::string_view key) {
  constexpr std::string_view java_string("\xac\xed\0\5t", 5);
  std::string family(key.substr(0, key.rfind(':')));
  if (const auto at = family.find(java_string); at != std::string::npos)
    family.erase(at, java_string.size() + 2);
  const auto long_id = family.find_first_of("0123456789");
  if (key.find(':') == std::string_view::npos)
    family.erase(std::min({family.size(), long_id, family.find_last_of("-_./")}));
  std::erase_if(family, [](char c) { return c >= '0' && c <= '9'; });
  return family;
}

std::optional<std::int64_t> ms_until(std::string_view time) {
  const std::chrono::duration<double, std::milli> now =
      std::chrono::system_clock::now().time_since_epoch();
  for (const double unit : {1000.0, 1.0}) {
    const double left = to_number<double>(time).value_or(0) * unit - now.count();
    if (std::abs(left) < 86'400'000) return static_cast<std::int64_t>(left);
  }
  return std::nullopt;
}

bool KnownLocks::is_named(const RedisKey& key) const {
  // Bytes outside ASCII are spelt out on both sides, so that the match is on bytes, as in Redis.
  const auto spelt = [](std::string_view text) {
    return replace_all(escaped_bytes(text), "\\x", "\x01");
  };
  return !glob_.empty() && fnmatch(spelt(glob_).c_str(), spelt(key.second).c_str(), 0) == 0;
}

std::vector<KnownLocks::Candidate> KnownLocks::candidates_in(const ScheduleLog& lone) {
  has_learnt_ = true;
  std::vector<Candidate> created;
  std::set<RedisKey> claimed;
  for (const auto& entry : lone.entries) {
    const auto* logged = std::get_if<LoggedCall>(&entry.what);

    if (!logged || entry.request != 0 || logged->by_background) continue;
    for (const auto& [key, change] : logged->keys) {
      const auto earlier = std::ranges::find(created, key, &Candidate::key);
      if (earlier != created.end() && change.removed_key())
        earlier->release = logged->call.signature;
      if (earlier != created.end() || change.existed() || !change.exists()) continue;
      if (logged->call.signature == "SETNX" ||
          upper(logged->call.text).find(" NX") != std::string::npos)
        claimed.insert(key);
      // Redisson's unlock creates a key of its own, which is removed next.
      const bool is_by_unlock = std::ranges::any_of(
          logged->keys, [](const KeyReading& one) { return one.change.removed_key(); });
      const bool is_exclusive = claimed.contains(key) || (logged->call.signature.starts_with('<') &&
                                                          change.ttl_after > 0 && !is_by_unlock);
      created.push_back({key, logged->call.signature, {}, is_exclusive});
    }
  }
  std::erase_if(created, [&](const Candidate& one) {
    const bool may_be_lock = !one.release.empty() || is_named(one.key);
    if (!judged_.emplace(family_of(one.key.second), one.acquire).second) return true;
    if (!may_be_lock && claimed.contains(one.key))
      kept_claims_.insert(escaped_bytes(one.key.second));
    return !may_be_lock;
  });
  return created;
}

void KnownLocks::judge(const Candidate& candidate, const ScheduleLog& trial) {
  // The rival must meet the key while it is the first request's, and get no further until it has
  // gone.
  const auto family = family_of(candidate.key.second);
  std::optional<RedisKey> held;
  bool met = false, has_replied = false, has_gone = false, read_deadline = false;
  for (const auto& entry : trial.entries) {
    if (met && entry.request == 1 && std::holds_alternative<LogEntry::Replied>(entry.what) &&
        trial.succeeded(1))
      return;
    // A reply that comes before the key has gone shows work that goes on behind it.
    has_replied = has_replied || (entry.request == 0 && !has_gone &&
                                  std::holds_alternative<LogEntry::Replied>(entry.what));
    const auto* logged = std::get_if<LoggedCall>(&entry.what);
    if (!logged || logged->by_background) continue;
    if (met && entry.request == 0) break;
    if (met && entry.request == 1 && changes_rows(*logged)) return;
    for (const auto& [key, change] : logged->keys) {
      if (entry.request == 0 && change.took_key() && family_of(key.second) == family) held = key;
      has_gone = has_gone || (key == held && !change.exists());
      met = met || (entry.request == 1 && key == held && change.existed());
      read_deadline =
          read_deadline || (entry.request == 1 && key == held && change.ttl_after == ttl_forever &&
                            ms_until(logged->result.reply) > 0);
    }
  }
  // A consumer's lock may never be met, since a repeat is refused before it is queued.
  const bool needs_no_rival = candidate.is_exclusive && held &&
                              (has_replied || is_named(candidate.key)) &&
                              !candidate.release.empty();
  if (met || needs_no_rival) locks_.emplace_back(candidate).has_deadline_as_value = read_deadline;
}

void KnownLocks::forget(const RedisKey& key) {
  std::erase_if(locks_, [&](const Candidate& lock) {
    return family_of(lock.key.second) == family_of(key.second);
  });
}

bool KnownLocks::has_deadline_as_value(const RedisKey& key) const {
  return std::ranges::any_of(locks_, [&](const Candidate& lock) {
    return lock.has_deadline_as_value && family_of(lock.key.second) == family_of(key.second);
  });
}

void KnownLocks::assume(const Candidate& candidate) {
  if (is_named(candidate.key)) locks_.push_back(candidate);
}

bool KnownLocks::is_acquire(const StoreCall& call, const RedisKey& key) const {
  if (!has_learnt_) return is_named(key);
  return std::ranges::any_of(locks_, [&](const Candidate& lock) {
    return lock.acquire == call.signature && family_of(lock.key.second) == family_of(key.second);
  });
}

bool KnownLocks::is_release(const StoreCall& call) const {
  return std::ranges::count(locks_, call.signature, &Candidate::release) > 0;
}

bool KnownLocks::any_is_released() const {
  return std::ranges::any_of(locks_, [](const Candidate& lock) { return !lock.release.empty(); });
}

std::vector<std::string> KnownLocks::missed_by_glob() const {
  std::vector<std::string> keys;
  for (const auto& lock : locks_) {
    if (glob_.empty() || is_named(lock.key)) return {};
    keys.push_back(escaped_bytes(lock.key.second));
  }
  return keys;
}

}  // namespace seckill
