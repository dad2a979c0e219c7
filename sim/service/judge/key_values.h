#pragma once

#include "sim/service/judge/ran_schedule.h"
#include "sim/service/profile/known_locks.h"

namespace seckill::racing {

// Compares what two schedules have left in Redis.
class KeyValues {
 public:
  struct Value {
    std::optional<std::string> text;  // nothing if the key was removed
    bool expires = false;
    bool is_new = false;  // The key was not there at the start.

    auto operator<=>(const Value&) const = default;
  };
  // By a key's name without its random parts.
  using Changes = std::map<RedisKey, std::multiset<Value>>;

  KeyValues(const Service& service, const Race& race) : service_(service), race_(race) {}

  // What the requests of the schedule that has just run have changed, apart from their locks and a
  // job queue's own records.
  static Changes changes_by(const ScheduleLog& log, const KnownLocks& locks, StoreSet& stores);
  // These two ran the same requests in the same order, so what differs is a time or an id.
  void note_differences(const Changes& first, const Changes& second);
  // The keys of a race's schedule that a serial run has left otherwise. A cache entry that is
  // merely absent does not count.
  std::vector<RedisKey> differing(const Changes& its, const Changes& serials) const;
  // The keys that are left out, since all of their values differ from run to run.
  std::vector<std::string> varying() const;
  bool is_ignored(const RedisKey& key) const;

 private:
  enum class Variation : std::uint8_t { in_numbers, in_all };

  Changes with_steady_names(const Changes& changes) const;
  std::multiset<std::string> comparable(const Changes& changes, const RedisKey& key) const;

  const Service& service_;
  const Race& race_;
  std::map<RedisKey, Variation> variations_;
  std::set<RedisKey> numbered_;  // the patterns of names whose numbers differ from run to run
};

}  // namespace seckill::racing
