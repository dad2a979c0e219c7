#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

struct amqp_connection_state_t_;
struct amqp_message_t_;

namespace seckill {

// Our own connection to a private RabbitMQ. EnvironmentError if the server has gone.
class RabbitClient {
 public:
  using Messages = std::vector<std::shared_ptr<amqp_message_t_>>;
  struct Counts {
    std::size_t waiting = 0, consumers = 0;
  };

  explicit RabbitClient(int port);

  // Empties a queue, and returns what it held. Nothing if it is gone, or is one client's alone.
  std::optional<Messages> take_all(const std::string& queue);
  // Makes these its only messages. Returns how many it had, or nothing as above.
  std::optional<std::size_t> refill(const std::string& queue, const Messages& messages);
  // Zeros if it is gone, or is one client's alone.
  Counts counts_of(const std::string& queue);

 private:
  bool has_succeeded();

  std::unique_ptr<amqp_connection_state_t_, int (*)(amqp_connection_state_t_*)> connection_;
};

}  // namespace seckill
