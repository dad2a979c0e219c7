#pragma once

#include <filesystem>
#include <functional>

#include "sim/history/history_writer.h"
#include "sim/live/shared_memory.h"
#include "sim/sale/lock_keys.h"
#include "store/redis/address.h"
#include "store/session/lock_server.h"

namespace seckill {

// All that a node inherits from the main process.
struct ClusterContext {
  const Sale& sale;
  HistoryWriter& history;
  SharedMemory memory;
  // In a replay nothing happens by itself: sleeps and work take no time, and timers tick on demand.
  bool scheduled = false;
  std::string prefix = {};
  LockKeys lock_keys{};
  std::filesystem::path ledger = {};
  std::function<RedisAddress(int server)> address_of = {};
  Duration redis_timeout{};
  const LockServer* lock_server = nullptr;  // unless the locks are in Redis

  std::string sequence_key() const { return prefix + "seckill-sim:sequence"; }
};

}  // namespace seckill
