// A real, private MySQL or ZooKeeper that holds a sale's locks.
#pragma once

#include <memory>

#include "store/os/workspace.h"
#include "store/session/session.h"

namespace seckill {

// One process's sessions. Thread-safe, if each owner calls from one thread at a time.
class SessionClient {
 public:
  virtual ~SessionClient() = default;

  // `outages` counts the restarts and expiries so far. When it has risen, the client first checks
  // its session, and opens a new one if that has gone. Throws EnvironmentError if the server has.
  virtual SessionAnswer call(const SessionCall& call, int outages) = 0;
};

// It ends with this object. Forked processes may call connect(), and nothing else.
class LockServer {
 public:
  virtual ~LockServer() = default;

  virtual std::unique_ptr<SessionClient> connect(const std::string& process) const = 0;
  // Kills the server, and starts it again on the same files.
  virtual void restart() = 0;
  // Waits until the server has dropped the sessions of a process that held these locks. Call it
  // only when that is due, and while nobody else takes them.
  virtual void await_end_of(const std::string& process, const std::vector<std::string>& locks) = 0;
};

// Where the programs are. Empty for those that the machine has.
struct LockServerPrograms {
  std::string database = {}, zookeeper_jar = {};
};

// What the machine lacks to run this store, with the package to install. Empty if it lacks nothing.
std::string missing_for(LockStore store, const LockServerPrograms& programs);
// Throws EnvironmentError with that text. `store` is not Redis.
std::unique_ptr<LockServer> start_lock_server(LockStore store, const LockServerPrograms& programs,
                                              const Workspace& workspace, Duration session_timeout);

}  // namespace seckill
