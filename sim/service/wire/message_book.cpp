#include "sim/service/wire/message_book.h"

#include <algorithm>

namespace seckill {

std::string MessageBook::publish(const std::string& route, std::string_view body) {
  auto name = "message " + std::to_string(++count_);
  published_[std::hash<std::string_view>()(body)].push_back({name, route});
  return name;
}

MessageBook::Delivery MessageBook::deliver(const std::string& queue, const std::string& route,
                                           std::string_view body, bool is_redelivered) {
  ++unsettled_[queue];
  const auto& alike = published_[std::hash<std::string_view>()(body)];
  const auto wanted = is_redelivered ? State::requeued : State::unsent;
  const auto found = std::ranges::max_element(alike, {}, [&](const Published& one) {
    const auto state = states_[{queue, one.name}];
    // One that is done may come round again through a dead-letter exchange.
    return std::tuple(one.route == route && state == wanted, state == wanted, state == State::done);
  });
  if (found == alike.end()) return {queue, ""};
  states_[{queue, found->name}] = State::with_consumer;
  return {queue, found->name};
}

void MessageBook::settle(const Delivery& delivery, bool is_requeued) {
  if (--unsettled_[delivery.queue] == 0) unsettled_.erase(delivery.queue);
  states_[{delivery.queue, delivery.message}] = is_requeued ? State::requeued : State::done;
}

bool MessageBook::forget_messages() {
  const bool had_any = !published_.empty();
  published_.clear();
  states_.clear();
  consumed.clear();
  return had_any;
}

}  // namespace seckill
