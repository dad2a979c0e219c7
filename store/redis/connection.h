#pragma once

#include <memory>
#include <span>

#include "store/redis/address.h"
#include "store/redis/redis.h"

struct redisContext;

namespace seckill {

// One connection to a real Redis, for one thread at a time. After an EnvironmentError it is
// useless: make a new one.
class RedisConnection final : public Redis {
 public:
  // Connects, logs in and selects the database. `timeout` bounds each read and write.
  explicit RedisConnection(const RedisAddress& address, Duration timeout = std::chrono::seconds(5));

  // Loads a script that the server lacks.
  Reply call(const Command& command) override;
  // As call, but an error reply is an EnvironmentError.
  Reply demand(const Command& command);
  // Throws the EnvironmentError for an error reply that should not have come.
  [[noreturn]] void refused(std::string_view command, std::string_view error) const;

  // Pipelining: queue any number of commands, then take their replies in order.
  void queue(std::span<const std::string> words);
  void queue(std::initializer_list<std::string_view> words);
  Reply next_reply();

 private:
  struct Free {
    void operator()(redisContext* context) const;
  };

  std::string shown_;
  std::string outgoing_;
  std::unique_ptr<redisContext, Free> context_;
};

}  // namespace seckill
