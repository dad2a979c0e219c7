#include "sim/service/wire/link.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <array>
#include <utility>

#include "sim/service/wire/sql_statement.h"
#include "store/os/interrupt.h"

namespace seckill {

void Endpoint::receive(bool has_hung_up) {
  static std::array<char, 65536> chunk;
  while (!ended) {
    const auto got = recv(socket.get(), chunk.data(), chunk.size(), MSG_DONTWAIT);
    if (got > 0) received.append(chunk.data(), static_cast<std::size_t>(got));
    ended = got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR);
    has_news = has_news || got > 0 || ended;
    if (got < std::ssize(chunk) && (got < 0 || !has_hung_up)) return;
  }
}

bool Endpoint::flush() {
  if (broken) to_send.clear();
  if (to_send.empty()) return false;
  const auto sent = send(socket.get(), to_send.data(), to_send.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (sent > 0) to_send.erase(0, static_cast<std::size_t>(sent));
  broken = sent < 0 && errno != EAGAIN && errno != EINTR;
  return sent > 0;
}

Relay::Link::Link(Port& port, std::int64_t its_number, Descriptor client_socket,
                  Descriptor server_socket)
    : number(its_number),
      client{std::move(client_socket)},
      server{std::move(server_socket)},
      port_(port),
      protocol_(port.make_protocol()) {
  if (protocol_->has_greeting()) running_.push_back({.runs_alone = true});
}

bool Relay::Link::is_idle() const {
  return waiting_.empty() && running_.empty() && replies_.empty() && lanes_.empty() &&
         !told_server_;
}

bool Relay::Link::awaits_server() const {
  if (protocol_->is_server_watched()) return false;
  if (running_.empty()) return told_server_ && !server.ended;
  return !running_.front().call || (told_server_ && running_.front().may_wait);
}

bool Relay::Link::is_sql_under_way() const {
  // Some pools leave a connection in a transaction for good.
  constexpr auto longest_pause = std::chrono::milliseconds(100);
  return protocol_->session() != 0 && (in_transaction_ || !running_.empty()) &&
         steady_now() - last_request_ < longest_pause;
}

void Relay::Link::add_calls_at_server(std::vector<std::shared_ptr<ProxiedCall>>& calls) const {
  for (const auto& request : running_) {
    if (request.call) calls.push_back(request.call);
  }
}

bool Relay::Link::advance(Observer* observer) {
  observer_ = observer;
  const bool heard_client = std::exchange(client.has_news, false);
  const bool heard_server = std::exchange(server.has_news, false);
  moved_ = heard_client || heard_server;
  try {
    if (heard_server) take_replies();
    if (moved_) take_requests();
    deliver_lanes();
    deliver();
    while (start_next()) deliver();
  } catch (const ProtocolError&) {
    if (!protocol_->unsupported().empty()) port_.traffic.unsupported = protocol_->unsupported();
    server.received.clear();
    abandon();
  }
  // With Nagle's algorithm a client keeps its next bytes until we acknowledge these. A prompt reply
  // does that at no cost.
  if (const int on = 1; heard_client && (observer != nullptr || running_.empty()))
    setsockopt(client.socket.get(), IPPROTO_TCP, TCP_QUICKACK, &on, sizeof on);
  moved_ = server.flush() || moved_;
  moved_ = client.flush() || moved_;
  follow_ends();
  if (moved_) ++port_.traffic.stirs;
  return moved_;
}

void Relay::Link::take_requests() {
  std::string_view bytes = client.received;
  while (!is_closing_ && !dropped_client_) {
    auto request = protocol_->from_client(bytes, observer_ != nullptr);
    if (!request) break;
    count(*request);
    server.to_send += request->at_once_to_server;
    client.to_send += request->at_once_to_client;
    if (!request->at_once_to_server.empty() || !request->at_once_to_client.empty()) continue;
    auto& waiting =
        waiting_.emplace_back(request->call ? announce(std::move(*request->call)) : Request{});
    waiting.runs_alone = waiting.runs_alone || request->runs_alone;
    waiting.may_wait = request->may_wait;
  }
  client.received.erase(0, client.received.size() - bytes.size());
}

void Relay::Link::count(const Protocol::Request& request) {
  constexpr std::size_t most_queues = 64;
  auto& traffic = port_.traffic;
  if (!protocol_->unsupported().empty()) traffic.unsupported = protocol_->unsupported();
  if (request.seeks_old_entries) ++traffic.claims;
  if (request.subscribes) ++traffic.fetches;
  if (!request.call) return;
  ++traffic.calls;
  if (!request.call->fetches) return;
  ++traffic.fetches;
  for (const auto& key : request.call->keys) {
    if (traffic.queues.size() < most_queues)
      traffic.queues.try_emplace({request.call->database, key}, request.call->signature);
  }
}

Relay::Link::Request Relay::Link::announce(StoreCall call) {
  const auto proxied =
      std::make_shared<ProxiedCall>(port_.node, number, protocol_->session(), std::move(call));
  if (observer_ != nullptr) observer_->arrives(proxied);
  return {proxied, observer_ != nullptr};
}

// Returns whether a request could start.
bool Relay::Link::start_next() {
  if (waiting_.empty() || server.ended) return false;
  const auto call = waiting_.front().call;
  const bool must_wait =
      !running_.empty() && (waiting_.front().runs_alone || running_.back().runs_alone);
  if (must_wait && !protocol_->needs_next()) return false;
  auto handling = Protocol::Handling::run;
  if (call) {
    if (running_.empty()) call->call.scope = protocol_->next_scope();
    if (call->hold_call) return false;
    if (call->divide && call->call.scope == StoreCall::Scope::autocommit)
      handling = Protocol::Handling::divide;
    if (call->fail) handling = Protocol::Handling::fail;
    call->is_sent = true;
  }
  auto progress = protocol_->start(handling);
  // A client that only prefers TLS, as pgx does, may hang up and come back without it.
  if (!progress.to_server.empty()) {
    port_.had_plain_client = true;
    port_.traffic.wanted_tls = false;
  }
  if (!progress.has_no_reply) running_.push_back(std::move(waiting_.front()));
  waiting_.pop_front();
  if (protocol_->session() != 0) last_request_ = steady_now();
  moved_ = true;
  follow(std::move(progress));
  return true;
}

void Relay::Link::take_replies() {
  std::string_view bytes = server.received;
  while (auto progress = protocol_->from_server(bytes)) follow(std::move(*progress));
  server.received.erase(0, server.received.size() - bytes.size());
  if (auto progress = server.ended ? protocol_->at_end_of_server() : std::nullopt)
    follow(std::move(*progress));
  if (!server.ended || running_.empty()) return;
  // Its last words say why, as when it has too many connections.
  growing_.call = running_.front().call;
  replies_.push_back(std::exchange(growing_, {}));
  for (const auto& request : std::exchange(running_, {})) {
    if (request.call) request.call->abandoned = true;
  }
}

void Relay::Link::follow_in_lane(Protocol::Progress progress) {
  constexpr std::int64_t most_lanes = 1 << 16;
  const int lane = progress.lane.value_or(0);
  auto& reply = lanes_[lane].emplace_back(Reply{std::move(progress.to_client)});
  if (!progress.push || observer_ == nullptr || is_closing_) return;
  reply.call = std::make_shared<ProxiedCall>(port_.node, -(number * most_lanes + lane), 0,
                                             std::move(progress.push->first));
  reply.call->is_sent = true;
  reply.call->result = std::move(progress.push->second);
  observer_->pushed(reply.call);
}

void Relay::Link::deliver_lanes() {
  for (auto& [lane, replies] : lanes_) {
    for (; !replies.empty() && !(replies.front().call && replies.front().call->hold_reply);
         replies.pop_front()) {
      if (!is_closing_) client.to_send += replies.front().bytes;
    }
  }
  std::erase_if(lanes_, [](const auto& row) { return row.second.empty(); });
}

void Relay::Link::follow(Protocol::Progress progress) {
  if (progress.lane) return follow_in_lane(std::move(progress));
  if (progress.overtakes) {
    if (!is_closing_) client.to_send += progress.to_client;
    return;
  }
  server.to_send += progress.to_server;
  if (progress.ends_message) ++port_.traffic.messages;
  const bool stands_alone = progress.is_unasked && growing_.bytes.empty();
  growing_.bytes += progress.to_client;
  if (!progress.ends_reply || running_.empty()) {
    const bool is_unwatched = observer_ == nullptr && !growing_.divided;
    if ((stands_alone || progress.is_urgent || is_unwatched) && !growing_.bytes.empty())
      replies_.push_back({std::exchange(growing_.bytes, {})});
    return;
  }
  const auto call = std::move(running_.front().call);
  running_.pop_front();
  if (progress.ends_reply->is_deadlock()) ++port_.traffic.deadlocks;
  in_transaction_ = progress.ends_reply->in_transaction;
  (progress.needs_commit ? growing_.divided : growing_.call) = call;
  if (!progress.needs_commit) replies_.push_back(std::exchange(growing_, {}));
  if (!call) return;
  call->result = std::move(progress.ends_reply);
  if (observer_ != nullptr) observer_->answered(call);
  if (!progress.needs_commit || is_closing_) return;
  waiting_.push_front(announce(commit_call(StoreCall::Scope::our_commit)));
  waiting_.front().runs_alone = true;
}

void Relay::Link::deliver() {
  for (; !replies_.empty(); replies_.pop_front()) {
    const auto& reply = replies_.front();
    bool is_held = false;
    for (const auto* call : {reply.call.get(), reply.divided.get()}) {
      if (call == nullptr) continue;
      if (call->lose_reply || call->drop_client) return abandon();
      is_held = is_held || (call->hold_reply && !call->abandoned && !dropped_client_);
    }
    if (is_held) return;
    for (auto* call : {reply.call.get(), reply.divided.get()}) {
      if (call != nullptr && (client.ended || dropped_client_)) call->abandoned = true;
    }
    if (!is_closing_) client.to_send += reply.bytes;
  }
}

// Looks at every call whose reply the client has yet to get.
bool Relay::Link::has_call(bool (*is_wanted)(const ProxiedCall&)) const {
  const auto fits = [&](const auto& call) { return call && is_wanted(*call); };
  return fits(growing_.divided) || std::ranges::any_of(waiting_, fits, &Request::call) ||
         std::ranges::any_of(running_, fits, &Request::call) ||
         std::ranges::any_of(replies_, fits, &Reply::call) ||
         std::ranges::any_of(replies_, fits, &Reply::divided);
}

void Relay::Link::follow_ends() {
  const bool is_late = (observer_ != nullptr || dropped_client_) && !is_closing_ &&
                       has_call([](const ProxiedCall& call) { return call.drop_client; });
  if (is_late && !std::exchange(dropped_client_, true)) {
    shutdown(client.socket.get(), SHUT_RDWR);
    moved_ = true;
    deliver();
  }
  const bool has_left = !is_late && (client.ended || client.broken);
  const auto is_held = [](const ProxiedCall& call) {
    return call.hold_reply || (call.hold_call && !call.is_sent);
  };
  // A client that has only finished sending still gets its replies.
  const bool gave_up = has_left && (client.broken || has_call(is_held) || !lanes_.empty() ||
                                    std::ranges::any_of(running_, &Request::may_wait));
  const bool server_is_done = server.ended && client.to_send.empty() && replies_.empty();
  if (!is_closing_ && (gave_up || server_is_done)) abandon();
  const bool may_send_more =
      !waiting_.empty() || !server.to_send.empty() ||
      (!is_closing_ && has_call([](const ProxiedCall& call) { return call.divide; }));
  if (is_closing_ && client.to_send.empty() && !std::exchange(dropped_client_, true))
    shutdown(client.socket.get(), SHUT_RDWR);
  if ((is_closing_ || has_left) && !may_send_more && !std::exchange(told_server_, true)) {
    shutdown(server.socket.get(), SHUT_WR);
    server.ended = server.ended || !server.socket;
    if (!server.socket && replies_.empty()) is_closing_ = true;
    moved_ = true;
  }
}

// The client hears nothing more, and nothing more starts. The server may still answer.
void Relay::Link::abandon() {
  const auto mark = [](const std::shared_ptr<ProxiedCall>& call) {
    if (call) call->abandoned = true;
  };
  mark(growing_.divided);
  for (const auto& request : waiting_) mark(request.call);
  for (const auto& request : running_) mark(request.call);
  for (const auto& reply : replies_) {
    mark(reply.call);
    mark(reply.divided);
  }
  for (const auto& [lane, replies] : std::exchange(lanes_, {})) {
    for (const auto& reply : replies) mark(reply.call);
  }
  waiting_.clear();
  replies_.clear();
  if (protocol_->wants_tls() && !port_.had_plain_client) port_.traffic.wanted_tls = true;
  is_closing_ = moved_ = true;
}

}  // namespace seckill
