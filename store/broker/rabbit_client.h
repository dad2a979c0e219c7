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

  explicit RabbitClient(int port);

  // Empties a queue, and returns what it held. Nothing if it is gone, or is one client's alone.
  std::optional<Messages> take_all(const std::string& queue);
  // Makes these its only messages. Returns how many it had, or nothing as above.
  std::optional<std::size_t> refill(const std::string& queue, const Messages& messages);
  // Whether messages wait in it, and nobody is subscribed to it.
  bool is_unattended(const std::string& queue);

 private:
  bool has_succeeded();

  std::unique_ptr<amqp_connection_state_t_, int (*)(amqp_connection_state_t_*)> connection_;
};

}  // namespace seckill
