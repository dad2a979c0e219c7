#pragma once

#include <map>

#include "store/session/session.h"

namespace seckill {

// The explorer's MySQL or ZooKeeper: a plain value that can be copied, compared and aged.
// A property test holds it against the real servers.
class MemorySessions {
 public:
  SessionAnswer call(const SessionCall& call);

  // This process's claims end in `ttl` ms. With ttl_no_key they end now.
  void fall_silent(const std::string& process, std::int64_t ttl);
  void let_pass(std::int64_t ms);

  // As PTTL would answer for the lock, or for this owner's hold on it.
  std::int64_t ttl_of(const std::string& lock) const;
  bool is_held_by(const std::string& lock, const std::string& owner) const;
  // How many ms until a claim ends, or ttl_forever.
  std::int64_t next_expiry() const;
  // Equal for two that no command could tell apart.
  std::string identity() const;

 private:
  // A ZooKeeper node, or one successful GET_LOCK.
  struct Claim {
    std::string process, owner, node;
    std::int64_t ttl = ttl_forever;
  };
  struct Queue {
    std::vector<Claim> claims;  // The first holds the lock.
    int nodes_created = 0;
  };

  static Reply call_mysql(const SessionCall& call, Queue& queue);
  static Reply call_zookeeper(const SessionCall& call, Queue& queue);

  std::map<std::string, Queue> locks_;
};

}  // namespace seckill
