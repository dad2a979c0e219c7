#pragma once

#include "sim/service/system/running_service.h"

namespace seckill::racing {

// The work that consumers have in hand, or that waits for them. For each queue in Redis that they
// fetch from or move work to, that is a stream's entries that are not acknowledged, or a list's
// items. For each of the broker's, it is the messages that they have not settled.
class Backlog {
 public:
  // It stands for the broker in place of a Redis database.
  static constexpr int of_broker = -1;

  explicit Backlog(RunningService& running) : running_(running), first_(read()) {}

  // The queues that have more now than when this was made.
  std::set<RedisKey> grown() const {
    std::set<RedisKey> queues;
    for (const auto& [queue, size] : read()) {
      if (size > (first_.contains(queue) ? first_.at(queue) : 0)) queues.insert(queue);
    }
    return queues;
  }
  // The broker's queues of which a consumer has a message.
  std::map<RedisKey, std::int64_t> unsettled() const {
    std::map<RedisKey, std::int64_t> sizes;
    const auto* broker = running_.stores().broker();
    if (!broker) return sizes;
    for (const auto& [queue, size] : broker->unsettled()) sizes[{of_broker, queue}] = size;
    return sizes;
  }
  // The broker's queues in which messages wait for a consumer to come back.
  std::vector<std::string> deserted() const {
    auto* broker = running_.stores().broker();
    return broker ? broker->deserted() : std::vector<std::string>{};
  }

 private:
  std::map<RedisKey, std::int64_t> read() const {
    constexpr std::size_t place_of_pending = 5;
    auto sizes = unsettled();
    for (const auto& [queue, command] : running_.stores().redis_queues()) {
      auto& redis = running_.redis().admin(queue.first);
      const auto type = redis.demand({"TYPE", queue.second}).text;
      if (type == "list") sizes[queue] = redis.demand({"LLEN", queue.second}).number;
      if (type != "stream") continue;
      for (const auto& group : redis.demand({"XINFO", "GROUPS", queue.second}).items)
        sizes[queue] += group.items.at(place_of_pending).number;
    }
    return sizes;
  }

  RunningService& running_;
  std::map<RedisKey, std::int64_t> first_;
};

}  // namespace seckill::racing
