#pragma once

#include <memory>

#include "store/redis/address.h"
#include "store/redis/key_change.h"

namespace seckill {

// A command that the proxy has stopped to look at. A transaction is one, at its EXEC.
struct ProxiedCommand {
  int node = 0;
  int database = 0;
  std::vector<std::string> words = {};
  std::vector<std::string> keys = {};  // those of its words that are lock keys

  // The observer's to set.
  int tag = 0;
  bool hold_command = false, hold_reply = false;
  bool cut_off = false;  // The connection closes instead of carrying what is held.

  std::string reply = {};
  std::vector<KeyChange> key_changes = {};  // one for each key
  bool failed = false;                      // Its reply was an error.
  bool done = false;                        // Redis has run it, or never will.
};

// Stands between a service's nodes and a private Redis, and forwards bytes as they are. Commands on
// lock keys pass one at a time, each between two readings of its keys' PTTL. It has no thread: it
// works only within pump().
class Proxy {
 public:
  class Observer {
   public:
    virtual ~Observer() = default;
    // Whether to be shown the commands that name no lock key, too. Handshakes, pub/sub and commands
    // that block are never shown.
    virtual bool follows_all() const = 0;
    virtual void arrives(const std::shared_ptr<ProxiedCommand>& proxied) = 0;
    virtual void has_run(const std::shared_ptr<ProxiedCommand>& proxied) = 0;
  };

  // `lock_keys` is a glob. Nodes count from 1; node 0's port is for the harness's own commands.
  Proxy(const RedisAddress& redis, int nodes, std::string lock_keys, Observer& observer);
  Proxy(const Proxy&) = delete;
  ~Proxy();

  int port(int node) const;  // on 127.0.0.1
  // Serves for this long. Throws what the observer throws.
  void pump(Duration duration);
  // Whether a command is under way whose effect the observer has yet to hear of.
  bool is_probing() const;
  // New connections go to this server.
  void use(const RedisAddress& redis);
  // The proxy's own way to Redis.
  Reply call(int database, const Command& command);
  std::int64_t next_sequence();

  struct Core;

 private:
  std::unique_ptr<Core> core_;
};

}  // namespace seckill
