#pragma once

#include <optional>

#include "store/os/batcher.h"
#include "store/redis/connection.h"
#include "store/redis/key_change.h"

namespace seckill {

// A node's one connection to one master, shared by its threads. It also gathers the evidence on
// locks: a batch with a command on a lock's key goes in one MULTI, which reads that key's PTTL
// before and after the command and draws a sequence number.
class RedisPipeline {
 public:
  // Room in the sequence for the commands of one batch, which has at most one for each thread.
  static constexpr std::int64_t batch_span = 8192;

  // Comparing the value too shows an overwrite, for two more commands.
  enum class Watch : std::uint8_t { lease, value, value_of_acquire };

  struct Answer {
    Reply reply;
    std::optional<KeyChange> key_change;
  };

  RedisPipeline(const RedisAddress& address, Duration timeout, std::string sequence_key);

  // Thread-safe. `lock_key` is the key to probe, or empty. An error reply that is the server's
  // fault and not the command's is an EnvironmentError.
  Answer call(const Command& command, std::string_view lock_key, Watch watch = Watch::lease);

 private:
  struct Job {
    const Command& command;
    std::string_view lock_key;
    Watch watch;
    Answer answer;

    bool reads_value() const { return watch != Watch::lease; }
  };

  void carry(std::span<Job* const> jobs);
  void read_probed(std::span<Job* const> jobs, Duration sent);

  RedisConnection connection_;
  std::string sequence_key_;
  Batcher<Job> batcher_;
};

}  // namespace seckill
