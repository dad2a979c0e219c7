#pragma once

#include <set>

#include "sim/service/schedule_log.h"

namespace seckill {

// Which of a service's Redis keys are locks. A lock is a key that one request creates and removes,
// and whose presence refuses or delays a rival. A key that is never removed is a lock only if
// `lock-keys` names it.
class KnownLocks {
 public:
  // A key that a request created when it ran alone.
  struct Candidate {
    RedisKey key;
    std::string acquire, release;  // the signatures of the calls that created and removed it
    bool is_exclusive = false;     // It was taken by SET NX, or by a script that gave it an expiry.
    bool has_deadline_as_value = false;
  };

  explicit KnownLocks(std::string glob) : glob_(std::move(glob)) {}

  // Those of a lone request's keys that may be locks, and have not been judged yet.
  std::vector<Candidate> candidates_in(const ScheduleLog& lone);
  // `trial` is a schedule in which a rival came while the first request had the candidate's key.
  void judge(const Candidate& candidate, const ScheduleLog& trial);
  // For when no such schedule can be run.
  void assume(const Candidate& candidate);

  // Two requests have been in this set or hash at once, so the key itself is no lock.
  void forget(const RedisKey& key);

  // Whether the key has no expiry, and its value says when a rival may take it over.
  bool has_deadline_as_value(const RedisKey& key) const;
  bool any_has_deadline_as_value() const {
    return std::ranges::any_of(locks_, &Candidate::has_deadline_as_value);
  }
  // Whether this call, which has created the key, has taken a lock.
  bool is_acquire(const StoreCall& call, const RedisKey& key) const;
  bool is_release(const StoreCall& call) const;
  bool any() const { return !locks_.empty(); }
  bool any_is_released() const;
  bool is_named(const RedisKey& key) const;

  // The keys of locks that `lock-keys` does not match, if it matches none.
  std::vector<std::string> missed_by_glob() const;
  // Keys that were claimed and never removed, and are not taken for locks.
  const std::set<std::string>& kept_claims() const { return kept_claims_; }

 private:
  std::string glob_;
  std::vector<Candidate> locks_;
  std::set<std::pair<std::string, std::string>> judged_;  // a family of keys, and its acquire
  std::set<std::string> kept_claims_;
  bool has_learnt_ = false;
};

// The milliseconds until a time, given in seconds or milliseconds since 1970. Nothing if the text
// is no time within a day of now.
std::optional<std::int64_t> ms_until(std::string_view time);
// What a key has in common with the same key of another buyer.
std::string family_of(std::string_view key);
// Printable, as redis-cli shows it.
std::string escaped_bytes(std::string_view bytes);

}  // namespace seckill
