#include "store/session/session.h"

#include <algorithm>

namespace seckill {

std::optional<KeyChange> key_change_of(const SessionAnswer& answer, bool had_it) {
  using Holder = SessionAnswer::Holder;
  if (answer.holder == Holder::unseen) return std::nullopt;
  if (answer.holder == Holder::caller)
    return KeyChange{{}, had_it ? ttl_forever : ttl_no_key, ttl_forever};
  if (had_it) return KeyChange{{}, answer.gave_back ? ttl_forever : ttl_no_key, ttl_no_key};
  if (answer.gave_back) return std::nullopt;  // A waiter has left the queue.
  if (answer.holder == Holder::other) return KeyChange{{}, ttl_forever, ttl_forever};
  return std::nullopt;
}

std::string zookeeper_prefix(std::string_view owner) { return std::string(owner) + "_"; }

std::vector<std::string> zookeeper_queue(const Reply& listing) {
  std::vector<std::string> nodes;
  nodes.reserve(listing.items.size());
  for (const auto& item : listing.items) nodes.push_back(item.text);
  // The numbers are padded with zeros to one width.
  std::ranges::sort(nodes, {}, [](std::string_view node) { return node.substr(node.rfind('_')); });
  return nodes;
}

std::int64_t ttl_after_silence(LockStore store, Duration session_timeout, bool has_died) {
  if (store == LockStore::zookeeper) return in_ms(session_timeout);
  return has_died ? ttl_no_key : ttl_forever;  // The kernel closes a dead process's connections.
}

Reply refusal_by(LockStore store) {
  if (store == LockStore::mysql) return Reply::error("1317 Query execution was interrupted");
  return store == LockStore::zookeeper ? Reply::error("Operation was throttled") : Reply::busy();
}

}  // namespace seckill
