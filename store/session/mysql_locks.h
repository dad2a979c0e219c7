#pragma once

#include "store/session/lock_server.h"

namespace seckill {

// Each thread has a connection, and the private server takes 600 of them.
inline constexpr int most_mysql_threads = 512;

std::unique_ptr<LockServer> start_mysql_locks(const std::string& program,
                                              const Workspace& workspace);

}  // namespace seckill
