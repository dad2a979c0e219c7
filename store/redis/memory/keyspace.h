// What an in-memory Redis holds: a plain value that can be copied, compared and aged.
#pragma once

#include <map>
#include <set>
#include <variant>

#include "store/redis/redis.h"

namespace seckill {

struct Stream {
  using Id = std::pair<std::int64_t, std::int64_t>;
  struct Group {
    Id delivered;
    std::map<Id, std::string> pending;  // to its consumer
  };

  std::map<Id, std::vector<std::string>> entries;
  std::map<std::string, Group> groups;
};

using Hash =
    std::vector<std::pair<std::string, std::string>>;  // in order of insertion, as in Redis
using Set = std::set<std::string>;
using List = std::vector<std::string>;
using SortedSet = std::set<std::pair<double, std::string>>;  // a score, and its member

class Keyspace {
 public:
  struct Entry {
    std::variant<std::string, Hash, Set, Stream, List, SortedSet> value;
    std::int64_t ttl = ttl_forever;  // ms left
  };

  std::map<std::string, Entry> entries;

  // As PTTL answers.
  std::int64_t ttl_of(const std::string& key) const;
  // Null unless the key holds a string.
  const std::string* text_of(const std::string& key) const;
  // How many ms until a key expires, or ttl_forever.
  std::int64_t next_expiry() const;
  void let_pass(std::int64_t ms);

  // Unix time in ms. It stands still until it is first read, so that keyspaces which differ only
  // in a time that nobody knows are equal.
  std::int64_t read_clock();
  std::int64_t peek_clock() const { return now_; }

  // Equal for two keyspaces that no command could tell apart.
  std::string identity() const;

 private:
  std::int64_t now_ = 1'767'268'800'000;
  bool clock_read_ = false;
};

}  // namespace seckill
