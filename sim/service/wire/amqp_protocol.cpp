#include "sim/service/wire/amqp_protocol.h"

#include <deque>
#include <utility>

#include "sim/service/wire/amqp_frames.h"
#include "store/base/text.h"

namespace seckill {
namespace {

using amqp::Method;

constexpr std::string_view amqp_greeting("AMQP\0\0\x09\x01", 8);

// The server makes up some names, which then differ from run to run.
std::string steady_name(const std::string& name) {
  for (const auto* prefix : {"amq.gen-", "amq.rabbitmq.reply-to"}) {
    if (name.starts_with(prefix)) return prefix;
  }
  return name;
}

StoreCall broker_call(std::string_view verb, const std::string& target, std::string_view body) {
  StoreCall call{.store = Store::broker, .verb = std::string(verb), .target = steady_name(target)};
  call.signature = trim(upper(verb) + " " + call.target);
  call.text = call.signature + (body.empty() ? "" : " ") + shown_body(body);
  call.digest = std::hash<std::string>()(call.text);
  return call;
}

// The queue that a method names, after its first two bytes.
std::string queue_in(ByteReader& arguments) {
  arguments.bytes(2);
  return amqp::short_text(arguments);
}

std::string route_in(ByteReader& arguments) {
  const auto exchange = amqp::short_text(arguments);
  return exchange + "/" + amqp::short_text(arguments);
}

class AmqpProtocol final : public Protocol {
 public:
  explicit AmqpProtocol(std::shared_ptr<MessageBook> book) : book_(std::move(book)) {}
  AmqpProtocol(const AmqpProtocol&) = delete;
  ~AmqpProtocol() override {
    for (auto& [number, channel] : channels_) requeue_all(channel);
  }

  std::optional<Request> from_client(std::string_view& bytes, bool splits) override {
    if (!has_greeted_) return greet(bytes);
    auto command = from_client_.next(bytes);
    if (!command) return std::nullopt;
    if (command->method == Method::heartbeat) return Request{.at_once_to_server = command->bytes};
    if (command->method == Method::channel_open) confirming_.erase(command->channel);
    if (command->method == Method::select_confirms) confirming_.insert(command->channel);
    Request request{.call = call_for(*command), .subscribes = command->method == Method::consume};
    // Unless calls are held, a confirm need not be paired with its publish.
    request.runs_alone =
        request.call && request.call->has_reply && (splits || !request.call->is_one_way);
    waiting_.push_back({std::move(*command), request.call.has_value(), request.runs_alone});
    return request;
  }

  Progress start(Handling handling) override {
    const auto [command, is_call, awaits_reply] = std::move(waiting_.front());
    waiting_.pop_front();
    const bool fails = handling == Handling::fail;
    CallResult result{fails ? "lost" : "sent", 1, fails};
    Progress progress{send(command, fails, result)};
    progress.has_no_reply = !is_call;
    // The server ignores all that comes on a channel which it has closed.
    if (awaits_reply && !channels_[command.channel].is_closed) {
      awaited_ = {command.channel, command.method, std::move(result)};
    } else if (is_call) {
      progress.ends_reply = std::move(result);
    }
    return progress;
  }

  std::optional<Progress> from_server(std::string_view& bytes) override {
    const auto command = from_server_.next(bytes);
    if (!command) return std::nullopt;
    Progress progress{.to_client = command->bytes};
    progress.ends_reply = reply_in(*command, progress.to_client);
    progress.is_unasked = !progress.ends_reply;
    progress.overtakes = command->method == Method::heartbeat;
    follow(*command, progress);
    return progress;
  }

  bool is_server_watched() const override { return true; }
  bool wants_tls() const override { return wants_tls_; }
  std::string_view unsupported() const override { return unsupported_; }

 private:
  struct Consumer {
    std::string queue;
    bool needs_no_ack = false;
  };
  struct Channel {
    std::map<std::string, Consumer> consumers;                 // by tag
    std::deque<Consumer> unconfirmed_consumers;                // until the server gives their tags
    std::map<std::uint64_t, MessageBook::Delivery> unsettled;  // by delivery tag
    Consumer getter;                                           // of the last basic.get
    std::uint64_t published = 0;                               // since confirms were turned on
    bool is_closed = false;
  };
  struct Waiting {
    amqp::Command command;
    bool is_call = false, awaits_reply = false;
  };
  struct Awaited {
    int channel;
    Method method;
    CallResult result;
  };

  std::optional<Request> greet(std::string_view& bytes) {
    if (bytes.size() < amqp_greeting.size()) return std::nullopt;
    wants_tls_ = bytes.starts_with("\x16\x03");
    if (wants_tls_) throw ProtocolError("the client requires TLS");
    const auto greeting = bytes.substr(0, amqp_greeting.size());
    if (greeting != amqp_greeting) {
      unsupported_ = greeting.starts_with("AMQP") ? "a version of AMQP other than 0-9-1"
                                                  : "a protocol other than AMQP 0-9-1";
      throw ProtocolError("the client speaks another protocol");
    }
    has_greeted_ = true;
    bytes.remove_prefix(greeting.size());
    return Request{.at_once_to_server = std::string(greeting)};
  }

  std::optional<StoreCall> call_for(const amqp::Command& command) {
    ByteReader arguments(command.arguments);
    std::optional<StoreCall> call;
    switch (command.method) {
      case Method::publish: {
        const auto exchange = queue_in(arguments);
        const auto key = steady_name(amqp::short_text(arguments));
        call = broker_call("publish", exchange.empty() ? key : exchange + "/" + key, command.body);
        call->is_one_way = true;
        call->has_reply = confirming_.contains(command.channel);
        return call;
      }
      case Method::ack:
      case Method::reject:
      case Method::nack: {
        const auto& unsettled = channels_[command.channel].unsettled;
        const auto found = unsettled.find(arguments.big_endian(8));
        const auto delivery = found == unsettled.end() ? MessageBook::Delivery{} : found->second;
        const auto* refusal = is_requeued(command) ? "requeue" : "reject";
        call = broker_call(command.method == Method::ack ? "ack" : refusal, delivery.queue,
                           delivery.shown);
        call->is_one_way = true;
        call->has_reply = false;
        return call;
      }
      case Method::get:
        call = broker_call("get", queue_in(arguments), "");
        call->fetches = true;
        return call;
      case Method::purge:
      case Method::delete_queue:
        call = broker_call(command.method == Method::purge ? "purge" : "delete",
                           queue_in(arguments), "");
        call->has_reply = false;
        return call;
      case Method::commit:
        return broker_call("commit", "", "");
      default:
        return call;
    }
  }

  static unsigned flags_after_tag(const amqp::Command& command) {
    ByteReader arguments(command.arguments);
    arguments.bytes(8);
    return static_cast<unsigned>(arguments.big_endian(1));
  }
  static bool is_requeued(const amqp::Command& command) {
    return command.method != Method::ack &&
           (flags_after_tag(command) & (command.method == Method::nack ? 2U : 1U)) != 0;
  }

  // Returns what the server is to get.
  std::string send(const amqp::Command& command, bool fails, CallResult& result) {
    auto& channel = channels_[command.channel];
    ByteReader arguments(command.arguments);
    switch (command.method) {
      case Method::start_ok: {
        const std::string login("\0guest\0guest", 12);
        const auto properties = command.arguments.substr(0, 4 + arguments.big_endian(4));
        return rewritten(command, command.method,
                         properties + amqp::as_short_text("PLAIN") +
                             amqp::big_endian_bytes(login.size(), 4) + login +
                             amqp::as_short_text("en_US"));
      }
      case Method::connection_open:
        return rewritten(command, command.method, amqp::as_short_text("/") + std::string(2, 0));
      case Method::channel_open:
        channel = {};
        break;
      case Method::channel_close:
      case Method::recover:
        requeue_all(channel);
        break;
      case Method::select_confirms:
        channel.published = 0;
        break;
      case Method::declare:
        if (const auto queue = queue_in(arguments); !queue.empty()) book_->queues.insert(queue);
        break;
      case Method::consume: {
        const auto queue = queue_in(arguments);
        const auto tag = amqp::short_text(arguments);
        const auto flags = arguments.big_endian(1);
        const bool gets_reply = (flags & 8) == 0;
        (gets_reply ? channel.unconfirmed_consumers.emplace_back() : channel.consumers[tag]) = {
            queue, (flags & 2) != 0};
        break;
      }
      case Method::publish:
        ++channel.published;
        // The server still counts it, so that later confirms keep their numbers.
        if (fails)
          return rewritten(command, command.method,
                           std::string(3, 0) + amqp::as_short_text("seckill-sim.nowhere") + '\0');
        arguments.bytes(2);
        result.entry = book_->publish(route_in(arguments), command.body);
        break;
      case Method::ack:
      case Method::reject:
      case Method::nack:
        return settle(command, fails, result);
      case Method::get:
        channel.getter.queue = queue_in(arguments);
        channel.getter.needs_no_ack = (arguments.big_endian(1) & 1) != 0;
        break;
      default:
        break;
    }
    if (fails) throw ProtocolError("only a closed connection can make this call fail");
    return command.bytes;
  }

  std::string settle(const amqp::Command& command, bool fails, CallResult& result) {
    const auto tag = ByteReader(command.arguments).big_endian(8);
    const bool is_multiple =
        command.method != Method::reject && (flags_after_tag(command) & 1) != 0;
    std::erase_if(channels_[command.channel].unsettled, [&](const auto& row) {
      if (row.first != tag && (!is_multiple || (row.first > tag && tag != 0))) return false;
      book_->settle(row.second, fails || is_requeued(command));
      result.entry = row.second.message;
      return true;
    });
    if (!fails) return command.bytes;
    return rewritten(command, Method::nack,
                     amqp::big_endian_bytes(tag, 8) + (is_multiple ? '\3' : '\2'));
  }

  void requeue_all(Channel& channel) {
    for (const auto& [tag, delivery] : std::exchange(channel.unsettled, {}))
      book_->settle(delivery, true);
  }

  // The arguments must stand at the delivery tag.
  CallResult take_delivery(const amqp::Command& command, ByteReader& arguments,
                           const Consumer& consumer) {
    const auto tag = arguments.big_endian(8);
    const bool is_redelivered = (arguments.big_endian(1) & 1) != 0;
    auto delivery =
        book_->deliver(consumer.queue, route_in(arguments), command.body, is_redelivered);
    delivery.shown = shown_body(command.body);
    CallResult result{.reply = delivery.shown, .rows = 1, .entry = delivery.message};
    if (is_redelivered) result.reply += " (redelivered)";
    if (consumer.needs_no_ack) {
      result.reply += " (acknowledged at once)";
      result.settles = true;
      book_->settle(delivery, false);
    } else {
      channels_[command.channel].unsettled[tag] = std::move(delivery);
    }
    return result;
  }

  // Nothing unless it ends the call that runs.
  std::optional<CallResult> reply_in(const amqp::Command& command, std::string& to_client) {
    if (!awaited_ || (command.channel != awaited_->channel && command.channel != 0))
      return std::nullopt;
    ByteReader arguments(command.arguments);
    const auto& channel = channels_[awaited_->channel];
    auto result = awaited_->result;
    switch (command.method) {
      case Method::channel_close:
      case Method::connection_close:
        arguments.bytes(2);
        result = {amqp::short_text(arguments), 0, true};
        break;
      case Method::ack:
      case Method::nack:
        if (awaited_->method != Method::publish || arguments.big_endian(8) < channel.published)
          return std::nullopt;
        result.failed = result.failed || command.method == Method::nack;
        result.reply = result.failed ? "basic.nack" : "confirmed";
        if (awaited_->result.failed)
          to_client = rewritten(command, Method::nack, command.arguments);
        break;
      case Method::get_ok:
        result = take_delivery(command, arguments, channel.getter);
        break;
      case Method::get_empty:
        result = {"(empty)"};
        break;
      case Method::commit_ok:
        result.reply = "OK";
        break;
      default:
        return std::nullopt;
    }
    awaited_.reset();
    return result;
  }

  void follow(const amqp::Command& command, Progress& progress) {
    auto& channel = channels_[command.channel];
    ByteReader arguments(command.arguments);
    switch (command.method) {
      case Method::declare_ok:
        book_->queues.insert(amqp::short_text(arguments));
        return;
      case Method::consume_ok:
        if (channel.unconfirmed_consumers.empty()) return;
        channel.consumers[amqp::short_text(arguments)] = channel.unconfirmed_consumers.front();
        channel.unconfirmed_consumers.pop_front();
        return;
      case Method::deliver: {
        const auto& consumer = channel.consumers[amqp::short_text(arguments)];
        book_->consumed.insert(consumer.queue);
        auto call = broker_call("deliver", consumer.queue, "");
        call.access = Access::read;
        call.fetches = true;
        progress.push.emplace(std::move(call), take_delivery(command, arguments, consumer));
        break;
      }
      case Method::channel_close:
        channel.is_closed = true;
        requeue_all(channel);
        break;
      // After any of these, a client takes a delivery for an error.
      case Method::channel_close_ok:
      case Method::cancel:
      case Method::cancel_ok:
      case Method::recover_ok:
        break;
      default:
        return;
    }
    if (progress.is_unasked) progress.lane = command.channel;
  }

  std::shared_ptr<MessageBook> book_;
  amqp::CommandReader from_client_, from_server_;
  std::deque<Waiting> waiting_;
  std::optional<Awaited> awaited_;
  std::map<int, Channel> channels_;
  std::set<int> confirming_;  // channels, as far as the client's last command
  bool has_greeted_ = false, wants_tls_ = false;
  std::string_view unsupported_;
};

}  // namespace

std::unique_ptr<Protocol> amqp_protocol(std::shared_ptr<MessageBook> book) {
  return std::make_unique<AmqpProtocol>(std::move(book));
}

}  // namespace seckill
