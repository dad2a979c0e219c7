#include "sim/service/stores/broker_store.h"

#include "sim/service/stores/key_names.h"

namespace seckill::racing {

std::map<std::string, std::string> BrokerStore::addresses(int port) const {
  return {{"amqp_host", "127.0.0.1"},
          {"amqp_port", std::to_string(port)},
          {"amqp_url", fmt::format("amqp://guest:guest@127.0.0.1:{}/%2F", port)}};
}

// Only the broker knows where an exchange sends a message, so all queues count as one.
void BrokerStore::describe(Call& call) {
  const auto& sent = call.sent;
  const bool settles = sent.verb == "ack" || sent.verb == "reject";
  call.shape = sent.verb;
  // Either way, the consumer has finished with the message.
  call.form = settles ? "settle " + pattern_of(sent.target) : pattern_of(sent.signature);
  call.label = without_random_parts(sent.signature);
  call.digest = sent.digest;
  call.may_write = sent.verb != "deliver";
  // Two acknowledgements commute, unless one makes room for a delivery. That then counts as its.
  call.footprint.add("queues", sent.verb == "ack" ? Footprint::Use::add : Footprint::Use::write);
  call.fetches = sent.fetches;
  call.is_one_way = sent.is_one_way;
  call.shares_connection = true;
}

void BrokerStore::after_run(Call& call) {
  auto& effect = call.effect;
  effect.failed = call.result.failed;
  effect.has_rows = call.fetches && call.result.rows > 0;
  effect.has_written = call.may_write && !effect.failed && (!call.fetches || effect.has_rows);
  effect.item = call.result.entry;
  effect.leaves_item = effect.has_written && call.sent.verb == "publish";
  effect.touched = call.footprint;
  if (effect.has_written) effect.changed = call.footprint.as_writes();
}

std::vector<std::string> BrokerStore::deserted() {
  std::vector<std::string> queues;
  for (const auto& queue : book_->consumed) {
    const auto [waiting, consumers] = admin().counts_of(queue);
    if (waiting > 0 && consumers == 0) queues.push_back(queue);
  }
  return queues;
}

std::size_t BrokerStore::consumers() {
  std::size_t count = 0;
  for (const auto& queue : book_->queues) count += admin().counts_of(queue).consumers;
  return count;
}

void BrokerStore::save(const std::string& name) {
  auto& queues = saved_[name] = {};
  for (const auto& queue : book_->queues) {
    if (auto messages = admin().take_all(queue); messages && !messages->empty())
      admin().refill(queue, queues[queue] = std::move(*messages));
  }
  book_->forget_messages();
  saved_consumers_ = consumers();
  state_ = name;
}

void BrokerStore::restore(const std::string& name) {
  const bool counts = !std::exchange(are_excused_, false);
  if (!book_->forget_messages() && state_ == name) return;
  auto& queues = saved_.at(name);
  std::erase_if(book_->queues, [&](const std::string& queue) {
    const auto had = admin().refill(queue, queues[queue]);
    if (counts && had > 0U) undelivered_.insert(queue);
    return !had;
  });
  state_ = name;
}

}  // namespace seckill::racing
