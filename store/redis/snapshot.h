#pragma once

#include <map>

#include "store/redis/connection.h"

namespace seckill {

// Drops or ages the entries of a stream that were taken and never acknowledged.
const Script& pending_entries_script();

// The keys of a private Redis at one moment, in all its databases. Restoring touches only those
// that have changed. Both leave the connection in database 0.
class RedisSnapshot {
 public:
  explicit RedisSnapshot(RedisConnection& redis);

  void restore(RedisConnection& redis) const;
  bool has(int database, const std::string& key) const {
    return entries_.contains({database, key});
  }

 private:
  struct Entry {
    std::string dump;
    std::int64_t ttl;
    bool is_stream;
  };
  using Entries = std::map<std::pair<int, std::string>, Entry>;
  static Entries read(RedisConnection& redis);

  Entries entries_;
};

}  // namespace seckill
