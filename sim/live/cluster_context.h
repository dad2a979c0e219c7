#pragma once

#include <filesystem>
#include <functional>

#include "sim/live/shared_memory.h"
#include "store/os/descriptor.h"
#include "store/redis/address.h"

namespace seckill {

// All that a node inherits from the main process.
struct ClusterContext {
  const Sale& sale;
  SharedMemory memory;
  // In a replay nothing happens by itself: sleeps and work take no time, and timers tick on demand.
  bool scheduled = false;
  std::string prefix = {};
  std::filesystem::path ledger = {};
  Descriptor history{};  // open for appending
  std::function<RedisAddress(int server)> address_of = {};
  Duration redis_timeout{};

  std::string sequence_key() const { return prefix + "seckill-sim:sequence"; }
  // Appends whole lines to the history. Thread-safe.
  void append(std::string_view lines) const;
};

}  // namespace seckill
