#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

namespace seckill {

// What has gone through a broker's connections. It gives each published message a name, and knows
// it again when it is delivered, so that the consumer's work keeps its request. A message is known
// by its body, and by its route unless dead-lettering has changed that.
class MessageBook {
 public:
  struct Delivery {
    std::string queue, message;
    std::string shown = {};  // the start of its body
  };

  // `route` is its exchange and its routing key.
  std::string publish(const std::string& route, std::string_view body);
  // Its name is empty if we have not seen it published.
  Delivery deliver(const std::string& queue, const std::string& route, std::string_view body,
                   bool is_redelivered);
  // The consumer has acknowledged or refused it, or has gone.
  void settle(const Delivery& delivery, bool is_requeued);
  // By queue: how many messages consumers have, and have not settled.
  const std::map<std::string, std::int64_t>& unsettled() const { return unsettled_; }
  // Returns whether anything has been published or delivered since the last time.
  bool forget_messages();

  std::set<std::string> queues;    // that have been declared
  std::set<std::string> consumed;  // that have sent a subscriber one of the messages that we know

 private:
  enum class State : std::uint8_t { unsent, with_consumer, requeued, done };
  struct Published {
    std::string name, route;
  };

  std::map<std::size_t, std::vector<Published>> published_;  // by the hash of a body, oldest first
  std::map<std::pair<std::string, std::string>, State> states_;  // by queue and name
  std::map<std::string, std::int64_t> unsettled_;
  std::int64_t count_ = 0;
};

}  // namespace seckill
