#include "store/session/memory_sessions.h"

#include <algorithm>

namespace seckill {

SessionAnswer MemorySessions::call(const SessionCall& call) {
  auto& queue = locks_[call.lock];
  const auto claims_before = queue.claims.size();
  const auto& verb = call.command.words.front();
  SessionAnswer answer{verb == "SELECT" || verb == "QUIT" ? call_mysql(call, queue)
                                                          : call_zookeeper(call, queue)};
  answer.gave_back = queue.claims.size() < claims_before;
  answer.holder = SessionAnswer::Holder::nobody;
  if (!queue.claims.empty())
    answer.holder = is_held_by(call.lock, call.owner) ? SessionAnswer::Holder::caller
                                                      : SessionAnswer::Holder::other;
  return answer;
}

Reply MemorySessions::call_mysql(const SessionCall& call, Queue& queue) {
  auto& claims = queue.claims;
  const bool is_anothers = !claims.empty() && claims.front().owner != call.owner;
  if (call.command.words.front() == "QUIT") {
    if (!is_anothers) claims.clear();
    return Reply::status("OK");
  }
  if (is_anothers) return Reply::integer(0);
  if (call.command.words.at(1).starts_with("GET_LOCK")) {
    claims.push_back({call.process, call.owner, ""});
    return Reply::integer(1);
  }
  if (claims.empty()) return {};
  claims.pop_back();
  return Reply::integer(1);
}

Reply MemorySessions::call_zookeeper(const SessionCall& call, Queue& queue) {
  const auto& verb = call.command.words.front();
  const auto& path = call.command.words.back();
  const auto name = path.substr(path.rfind('/') + 1);
  if (verb == "create") {
    const auto node = fmt::format("{}{:010}", name, queue.nodes_created++);
    queue.claims.push_back({call.process, call.owner, node});
    return Reply::string(node);
  }
  if (verb == "delete") {
    const auto removed =
        std::erase_if(queue.claims, [&](const Claim& claim) { return claim.node == name; });
    return removed > 0 ? Reply::status("OK") : Reply{};
  }
  auto listing = Reply::array({});
  for (const auto& claim : queue.claims) listing.items.push_back(Reply::string(claim.node));
  std::ranges::sort(listing.items, {}, &Reply::text);
  return listing;
}

void MemorySessions::fall_silent(const std::string& process, std::int64_t ttl) {
  for (auto& [lock, queue] : locks_) {
    for (auto& claim : queue.claims) {
      if (claim.process == process && claim.ttl == ttl_forever) claim.ttl = ttl;
    }
  }
  let_pass(0);
}

void MemorySessions::let_pass(std::int64_t ms) {
  for (auto& [lock, queue] : locks_) {
    std::erase_if(queue.claims,
                  [&](const Claim& claim) { return claim.ttl != ttl_forever && claim.ttl <= ms; });
    for (auto& claim : queue.claims) {
      if (claim.ttl > 0) claim.ttl -= ms;
    }
  }
}

std::int64_t MemorySessions::ttl_of(const std::string& lock) const {
  const auto found = locks_.find(lock);
  if (found == locks_.end() || found->second.claims.empty()) return ttl_no_key;
  return found->second.claims.front().ttl;
}

bool MemorySessions::is_held_by(const std::string& lock, const std::string& owner) const {
  return ttl_of(lock) != ttl_no_key && locks_.at(lock).claims.front().owner == owner;
}

std::int64_t MemorySessions::next_expiry() const {
  std::int64_t soonest = ttl_forever;
  for (const auto& [lock, queue] : locks_) {
    for (const auto& claim : queue.claims) {
      if (claim.ttl > 0 && (soonest < 0 || claim.ttl < soonest)) soonest = claim.ttl;
    }
  }
  return soonest;
}

std::string MemorySessions::identity() const {
  std::string text;
  for (const auto& [lock, queue] : locks_) {
    if (queue.claims.empty() && queue.nodes_created == 0) continue;
    text += fmt::format("\n{} {}", lock, queue.nodes_created);
    for (const auto& claim : queue.claims)
      text += fmt::format(" {},{},{}", claim.owner, claim.node, claim.ttl);
  }
  return text;
}

}  // namespace seckill
