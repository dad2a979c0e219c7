#include "store/broker/rabbit_client.h"

#include <amqp.h>
#include <amqp_tcp_socket.h>

#include "store/base/error.h"

namespace seckill {
namespace {

constexpr amqp_channel_t our_channel = 1;

[[noreturn]] void lose_broker() { throw EnvironmentError("error.rabbitmq-silent"); }

}  // namespace

RabbitClient::RabbitClient(int port) : connection_(amqp_new_connection(), amqp_destroy_connection) {
  auto* connection = connection_.get();
  const timeval patience{30, 0};
  amqp_set_rpc_timeout(connection, &patience);
  if (amqp_socket_open(amqp_tcp_socket_new(connection), "127.0.0.1", port) != 0 ||
      amqp_login(connection, "/", 0, AMQP_DEFAULT_FRAME_SIZE, 0, AMQP_SASL_METHOD_PLAIN, "guest",
                 "guest")
              .reply_type != AMQP_RESPONSE_NORMAL ||
      !amqp_channel_open(connection, our_channel))
    lose_broker();
}

// The server refuses a method by closing its channel, which we then open again.
bool RabbitClient::has_succeeded() {
  auto* connection = connection_.get();
  const auto reply = amqp_get_rpc_reply(connection);
  if (reply.reply_type == AMQP_RESPONSE_NORMAL) return true;
  amqp_channel_close_ok_t closed{};
  if (reply.reply_type != AMQP_RESPONSE_SERVER_EXCEPTION ||
      amqp_send_method(connection, our_channel, AMQP_CHANNEL_CLOSE_OK_METHOD, &closed) != 0 ||
      !amqp_channel_open(connection, our_channel))
    lose_broker();
  return false;
}

std::optional<RabbitClient::Messages> RabbitClient::take_all(const std::string& queue) {
  auto* connection = connection_.get();
  const auto destroy = [](amqp_message_t* message) {
    amqp_destroy_message(std::unique_ptr<amqp_message_t>(message).get());
  };
  for (Messages messages;; amqp_maybe_release_buffers(connection)) {
    const auto reply =
        amqp_basic_get(connection, our_channel, amqp_cstring_bytes(queue.c_str()), 1);
    if (!has_succeeded()) return std::nullopt;
    if (reply.reply.id != AMQP_BASIC_GET_OK_METHOD) return messages;
    auto message = std::make_unique<amqp_message_t>();
    if (amqp_read_message(connection, our_channel, message.get(), 0).reply_type !=
        AMQP_RESPONSE_NORMAL)
      lose_broker();
    messages.emplace_back(message.release(), destroy);
  }
}

RabbitClient::Counts RabbitClient::counts_of(const std::string& queue) {
  auto* connection = connection_.get();
  amqp_maybe_release_buffers(connection);
  const amqp_boolean_t only_looks = 1;
  const auto* counts =
      amqp_queue_declare(connection, our_channel, amqp_cstring_bytes(queue.c_str()), only_looks, 0,
                         0, 0, amqp_empty_table);
  return has_succeeded() ? Counts{counts->message_count, counts->consumer_count} : Counts{};
}

std::optional<std::size_t> RabbitClient::refill(const std::string& queue,
                                                const Messages& messages) {
  auto* connection = connection_.get();
  const auto name = amqp_cstring_bytes(queue.c_str());
  amqp_maybe_release_buffers(connection);
  const auto* purged = amqp_queue_purge(connection, our_channel, name);
  if (!has_succeeded()) return std::nullopt;
  const std::size_t had = purged->message_count;
  for (const auto& message : messages) {
    if (amqp_basic_publish(connection, our_channel, amqp_empty_bytes, name, 0, 0,
                           &message->properties, message->body) != 0)
      lose_broker();
  }
  return had;
}

}  // namespace seckill
