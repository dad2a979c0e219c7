// MySQL and ZooKeeper hold a lock for a client's session, where Redis holds a key with an expiry.
// This is what the real servers and their in-memory model have in common.
#pragma once

#include <optional>

#include "store/redis/key_change.h"

namespace seckill {

enum class LockStore : std::uint8_t { redis, mysql, zookeeper };

// One of these commands, written as for the server's own shell:
//   MySQL      SELECT GET_LOCK('name', 0)     1, or 0 if another connection has it
//              SELECT RELEASE_LOCK('name')    1, 0 if another has it, nil if nobody does
//              QUIT                           closes the connection
//   ZooKeeper  create -e -s /name/prefix      the new node's name, which ends in a rising number
//              ls /name                       the names of the nodes, sorted as text
//              delete /name/node              OK, or nil if there is no such node
struct SessionCall {
  const Command& command;
  std::string lock;     // the name in the command
  std::string process;  // A process has one ZooKeeper session,
  std::string owner;    // and each of its threads has a MySQL connection.
};

struct SessionAnswer {
  enum class Holder : std::uint8_t { unseen, nobody, caller, other };

  Reply reply;
  Holder holder = Holder::unseen;  // of the lock, just after the command
  bool gave_back = false;          // The command removed a claim of the caller's.

  bool operator==(const SessionAnswer&) const = default;
};

// The same evidence in the form that the audit reads: a held lock is a key without an expiry.
// `had_it` says whether the caller was last seen to be the holder.
std::optional<KeyChange> key_change_of(const SessionAnswer& answer, bool had_it);

// A ZooKeeper lock belongs to the node with the lowest number, and its name starts with its owner.
std::string zookeeper_prefix(std::string_view owner);
// Of a reply to `ls`: the nodes in the order in which they were created.
std::vector<std::string> zookeeper_queue(const Reply& listing);

// How many ms a lock lives on, as PTTL would say, once its process has stopped or has died.
std::int64_t ttl_after_silence(LockStore store, Duration session_timeout, bool has_died);
// The last heartbeat may be a third of the timeout old, so a longer silence can end the session.
inline std::int64_t safe_silence(std::int64_t timeout_ms) { return timeout_ms * 2 / 3; }
// ZooKeeper writes its sessions and nodes to disk.
inline bool survives_restart(LockStore store) { return store == LockStore::zookeeper; }
// An error with which the server refuses a command, and does not run it.
Reply refusal_by(LockStore store);

}  // namespace seckill
