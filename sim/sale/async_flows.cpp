#include "sim/sale/async_flows.h"

#include "sim/sale/order_id.h"
#include "sim/sale/purchase.h"
#include "store/base/text.h"

namespace seckill {
namespace {

constexpr const char* stock_key = "seckill:stock:1";
constexpr const char* buyers_key = "seckill:order:1";
constexpr const char* stream_key = "stream.orders";
constexpr const char* group = "g1";

BuyerReply reserve(Host& host, std::int64_t user, std::initializer_list<std::string> keys) {
  static const auto script = Script::built_in("sim/sale/lua/reserve.lua");
  host.step(Step::read_sale);
  const auto voucher = host.ledger().read_sale();
  if (const auto refusal = outside_times(voucher, host.unix_time())) return {*refusal};
  const auto id = next_order_id(host);
  if (!id) return {Outcome::error};
  host.note_order(*id);
  host.step(Step::reserve);
  const auto reply = host.redis().eval(script, keys, {std::to_string(user), std::to_string(*id)});
  if (reply.lost()) return {Outcome::unknown};
  if (reply.failed()) return {Outcome::error};
  if (reply.is(0)) return {Outcome::ordered, *id};
  return {reply.is(1) ? Outcome::sold_out : Outcome::repeat};
}

// Safe to repeat: the primary key refuses an id that is already there. Returns false if the
// call failed.
bool commit(Host& host, const Sale& sale, std::int64_t id, std::int64_t user) {
  host.note_order(id);
  host.step(Step::commit);
  Decrement decrement{sale.stock_guard};
  // A consumer has no earlier reading of the stock, so `cas` can only ask that some is left.
  if (decrement.guard == StockGuard::cas) decrement.guard = StockGuard::positive;
  return host.ledger().commit(order_row(host, id, user), decrement, {}).status !=
         LedgerAnswer::Status::failed;
}

void prepare_queue(Redis& redis, const Sale& sale, const std::string& prefix) {
  redis.call({"SET", prefix + stock_key, std::to_string(sale.stock)});
}

BuyerReply serve_by_queue(Host& host, const Sale& /*sale*/, std::int64_t user) {
  const auto told = reserve(host, user, {host.key(stock_key), host.key(buyers_key)});
  // Broken on purpose: until it is committed, the order lives only in this node's memory.
  if (told.outcome == Outcome::ordered) host.enqueue({told.order_id, user});
  return told;
}

void drain_queue(Host& host, const Sale& sale) {
  for (;;) {
    host.step(Step::take);
    const auto order = host.dequeue();
    if (!order) return;
    commit(host, sale, order->id, order->user);
  }
}

void create_group(Redis& redis, const std::string& stream) {
  redis.call({"XGROUP", "CREATE", stream, group, "0", "MKSTREAM"});
}

void prepare_stream(Redis& redis, const Sale& sale, const std::string& prefix) {
  prepare_queue(redis, sale, prefix);
  create_group(redis, prefix + stream_key);
}

BuyerReply serve_by_stream(Host& host, const Sale& /*sale*/, std::int64_t user) {
  const auto told =
      reserve(host, user, {host.key(stock_key), host.key(buyers_key), host.key(stream_key)});
  host.wake_consumers();  // Even after "repeat": that may answer a resend of what was accepted.
  return told;
}

// Commits and acknowledges entries until Redis has none to give.
void consume(Host& host, const Sale& sale, const char* from) {
  const auto stream = host.key(stream_key);
  // The name outlives a crash, so the new process inherits the old one's pending entries.
  const auto consumer = "c" + std::to_string(host.identity().node);
  for (;;) {
    host.step(Step::take);
    const auto reply = host.redis().call(
        {"XREADGROUP", "GROUP", group, consumer, "COUNT", "1", "STREAMS", stream, from});
    if (reply.failed() && !reply.is_busy()) {
      if (!reply.text.starts_with("NOGROUP")) {
        throw EnvironmentError("Redis refused XREADGROUP: {}. Streams need Redis 5", reply.text);
      }
      create_group(host.redis(), stream);  // Redis has lost it.
    }
    if (reply.failed() || reply.lost()) continue;
    // [[stream, [[entry id, ["user", user, "order", order]]]]]
    if (reply.items.empty() || reply.items[0].items.at(1).items.empty()) return;
    const auto& entry = reply.items[0].items[1].items[0].items;
    const auto& fields = entry.at(1).items;
    if (!commit(host, sale, to_number(fields.at(3).text).value_or(0),
                to_number(fields.at(1).text).value_or(0)))
      continue;  // The entry stays pending.
    host.step(Step::ack);
    host.redis().call({"XACK", stream, group, entry[0].text});
  }
}

void drain_stream(Host& host, const Sale& sale) {
  consume(host, sale, ">");  // new entries
  consume(host, sale, "0");  // those that we took and never acknowledged: a crash, a lost reply
}

}  // namespace

FlowKind queue_flow() {
  return {"queue",
          "reserves in Redis; commits later from a queue in the node",
          {Step::read_sale, Step::next_id, Step::reserve, Step::take, Step::commit},
          {Step::next_id, Step::reserve},
          serve_by_queue,
          prepare_queue,
          drain_queue};
}

FlowKind stream_flow() {
  return {"stream",
          "reserves in Redis; commits later from a Redis stream",
          {Step::read_sale, Step::next_id, Step::reserve, Step::take, Step::commit, Step::ack},
          {Step::next_id, Step::reserve, Step::take, Step::ack},
          serve_by_stream,
          prepare_stream,
          drain_stream};
}

}  // namespace seckill
