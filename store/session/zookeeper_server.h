#pragma once

#include "store/session/lock_server.h"

namespace seckill {

// Heartbeats go out three times in a session, and a shorter one would not survive a busy moment.
inline constexpr std::chrono::milliseconds shortest_zookeeper_session{100};
// A client must find the restarted server again within its session's timeout.
inline constexpr std::chrono::milliseconds shortest_session_for_restart{2000};

struct ZooKeeperProgram {
  std::filesystem::path java, jar;
};

// `jar` may be empty, for Debian's. EnvironmentError, naming the packages, if either is missing.
ZooKeeperProgram find_zookeeper(const std::string& jar);

// One server on a port of 127.0.0.1, without its admin server.
std::unique_ptr<LockServer> start_zookeeper(const ZooKeeperProgram& program,
                                            const Workspace& workspace, Duration session_timeout);

}  // namespace seckill
