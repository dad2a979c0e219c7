#include "sim/service/proxy/relay.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <deque>
#include <span>
#include <utility>

#include "store/os/interrupt.h"

namespace seckill {
namespace {

constexpr std::size_t most_queues = 64;
// Some pools leave a connection in a transaction for good.
constexpr auto longest_pause_in_transaction = std::chrono::milliseconds(100);

void watch(int events, int descriptor) {
  epoll_event wanted{EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, {.fd = descriptor}};
  epoll_ctl(events, EPOLL_CTL_ADD, descriptor, &wanted);
}

}  // namespace

// One side of a link. Like Redis, it takes all that comes and keeps all that cannot yet go, since a
// client may read only after it has sent everything.
struct Endpoint {
  Descriptor socket;
  std::string received = {}, to_send = {};
  bool ended = false;   // Nothing more will come.
  bool broken = false;  // Nothing more can go.

  // `has_hung_up` says that an end follows the data, and no further event will tell of it.
  void receive(bool has_hung_up) {
    static std::array<char, 65536> chunk;
    while (!ended) {
      const auto got = recv(socket.get(), chunk.data(), chunk.size(), MSG_DONTWAIT);
      if (got > 0) received.append(chunk.data(), static_cast<std::size_t>(got));
      ended = got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR);
      if (got < std::ssize(chunk) && (got < 0 || !has_hung_up)) return;
    }
  }

  void flush() {
    if (to_send.empty() || broken) return;
    const auto sent =
        send(socket.get(), to_send.data(), to_send.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent > 0) to_send.erase(0, static_cast<std::size_t>(sent));
    broken = sent < 0 && errno != EAGAIN && errno != EINTR;
  }
};

struct Relay::Port {
  Descriptor socket;
  int number, node;
  std::string server_socket;
  std::function<std::unique_ptr<Protocol>()> make_protocol;
  Traffic traffic = {};
  bool had_plain_client = false;
};

// One client's connection, and its own connection to the server.
class Relay::Link {
 public:
  Link(Port& port, Descriptor client_socket, Descriptor server_socket)
      : client{std::move(client_socket)},
        server{std::move(server_socket)},
        port_(port),
        protocol_(port.make_protocol()) {}

  bool is_following() const { return followed_ != nullptr; }
  bool is_sql_under_way() const {
    return protocol_->session() != 0 && (in_transaction_ || !awaited_.empty()) &&
           steady_now() - last_request_ < longest_pause_in_transaction;
  }

  // Moves what it can. Returns false once the connection is over.
  bool advance(Observer* observer) {
    bool open = true;
    try {
      do {
        take_requests(observer);
        take_replies(observer);
      } while (finish_followed());
    } catch (const ProtocolError&) {
      open = false;
    }
    const bool is_late = followed_ && followed_->drop_client;
    if (is_late && !std::exchange(dropped_client_, true)) shutdown(client.socket.get(), SHUT_RDWR);
    const bool loses_reply = followed_ && followed_->result && (followed_->lose_reply || is_late);
    // A consumer that has died must not go on waiting for work.
    const bool client_gave_up =
        client.ended && followed_ && !is_late &&
        (followed_->hold_call || followed_->hold_reply || followed_->call.fetches);
    server.flush();
    client.flush();
    if (client.ended && !followed_ && server.to_send.empty())
      shutdown(server.socket.get(), SHUT_WR);
    const bool server_is_done =
        server.ended && client.to_send.empty() && !(followed_ && followed_->result);
    if (open && !loses_reply && !client_gave_up && !server_is_done && (!client.broken || is_late))
      return true;
    if (followed_) followed_->abandoned = true;
    if (protocol_->wants_tls() && !port_.had_plain_client) port_.traffic.wanted_tls = true;
    return false;
  }

  Endpoint client, server;

 private:
  void take_requests(Observer* observer) {
    std::string_view bytes = client.received;
    for (;;) {
      if (followed_ && followed_->hold_call) {
        look_behind(bytes);
        break;
      }
      if (followed_ && !held_request_.empty()) {
        if (const auto& substitute = followed_->substitute) held_request_ = substitute->to_server;
      }
      server.to_send += std::exchange(held_request_, {});
      if (followed_ && followed_->drop_client) break;
      if (auto request = waiting_.empty() ? protocol_->from_client(bytes) : std::nullopt)
        waiting_.push_back(std::move(*request));
      // A call waits until the replies before it have come, so that it runs alone.
      if (waiting_.empty() ||
          (waiting_.front().call && observer && (followed_ || !awaited_.empty())))
        break;
      auto request = std::move(waiting_.front());
      waiting_.pop_front();
      start(std::move(request), observer);
    }
    client.received.erase(0, client.received.size() - bytes.size());
  }

  // A watchdog may share its connection with the request that we hold. Only Redis clients do that.
  void look_behind(std::string_view& bytes) {
    while (followed_->call.store == Store::redis) {
      auto request = protocol_->from_client(bytes);
      if (!request) return;
      if (request->call) followed_->behind.push_back(*request->call);
      waiting_.push_back(std::move(*request));
    }
  }

  void start(Protocol::Request request, Observer* observer) {
    client.to_send += request.to_client;
    held_request_ = std::move(request.to_server);
    // A client that only prefers TLS, as pgx does, may hang up and come back without it.
    if (!held_request_.empty()) {
      port_.had_plain_client = true;
      port_.traffic.wanted_tls = false;
    }
    last_request_ = steady_now();
    if (request.has_reply) awaited_.push_back(false);
    if (request.seeks_old_entries) ++port_.traffic.claims;
    if (!request.call || !request.has_reply) return;
    ++port_.traffic.calls;
    const bool fetches = request.call->fetches && !followed_;
    for (const auto& key : fetches ? request.call->keys : std::vector<std::string>{}) {
      if (port_.traffic.queues.size() < most_queues)
        port_.traffic.queues.try_emplace({request.call->database, key}, request.call->signature);
    }
    if (!observer && !fetches) return;
    auto call =
        std::make_shared<ProxiedCall>(port_.node, protocol_->session(), std::move(*request.call));
    if (!fetches && !observer->arrives(call)) return;
    followed_ = std::move(call);
    awaited_.back() = true;
  }

  void take_replies(Observer* observer) {
    std::string_view bytes = server.received;
    while (!followed_ || !followed_->result) {
      auto piece = protocol_->from_server(bytes);
      if (!piece) break;
      const bool is_followed = !awaited_.empty() && awaited_.front();
      // Only the end of a reply is held back. A COPY, for one, needs its start to reach the client.
      const bool is_replaced = is_followed && followed_->substitute;
      if (!is_replaced)
        (is_followed && piece->ends_reply ? held_reply_ : client.to_send) += piece->to_client;
      if (!piece->ends_reply || awaited_.empty()) continue;
      if (piece->ends_reply->is_deadlock()) ++port_.traffic.deadlocks;
      awaited_.pop_front();
      reply_ended_ = true;
      in_transaction_ = piece->ends_reply->in_transaction;
      if (!is_followed) continue;
      followed_->result = std::move(piece->ends_reply);
      if (const auto& substitute = followed_->substitute) {
        held_reply_ = substitute->to_client;
        followed_->result = {substitute->error, 0, true, in_transaction_};
      }
      if (observer) observer->answered(followed_);
    }
    server.received.erase(0, server.received.size() - bytes.size());
  }

  // Returns whether a call that had to wait may now go on.
  bool finish_followed() {
    if (followed_ && followed_->result && !followed_->hold_reply && !followed_->lose_reply &&
        !followed_->drop_client) {
      client.to_send += std::exchange(held_reply_, {});
      followed_ = nullptr;
      return true;
    }
    return std::exchange(reply_ended_, false) && !waiting_.empty();
  }

  Port& port_;
  std::unique_ptr<Protocol> protocol_;
  std::deque<Protocol::Request> waiting_;
  std::deque<bool> awaited_;  // For each reply to come: whether it is the followed call's.
  std::shared_ptr<ProxiedCall> followed_;
  std::string held_request_, held_reply_;
  bool reply_ended_ = false, dropped_client_ = false, in_transaction_ = false;
  Duration last_request_{};
};

Relay::Relay() : events_(epoll_create1(EPOLL_CLOEXEC)) {}

Relay::~Relay() = default;

int Relay::listen(int node, std::string server_socket,
                  std::function<std::unique_ptr<Protocol>()> make_protocol) {
  Descriptor listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  const int descriptor = listener.get();
  if (!listener || bind(descriptor, generic, size) != 0 || ::listen(descriptor, SOMAXCONN) != 0 ||
      getsockname(descriptor, generic, &size) != 0)
    throw EnvironmentError("cannot open a port on 127.0.0.1: {}. Is the loopback interface up?",
                           errno_text());
  watch(events_.get(), descriptor);
  const int number = ntohs(address.sin_port);
  ports_[descriptor] = std::make_unique<Port>(std::move(listener), number, node,
                                              std::move(server_socket), std::move(make_protocol));
  return number;
}

const Relay::Traffic& Relay::traffic(int port) const {
  for (const auto& [descriptor, one] : ports_) {
    if (one->number == port) return one->traffic;
  }
  broken("traffic is asked for by the number of an open port");
}

bool Relay::is_sql_under_way() const {
  return std::ranges::any_of(links_,
                             [](const auto& row) { return row.second->is_sql_under_way(); });
}

void Relay::accept_on(Port& port) {
  for (;;) {
    Descriptor client(accept4(port.socket.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!client) return;
    ++port.traffic.connections;
    const int on = 1;
    setsockopt(client.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    Descriptor server(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    sockaddr_un address{AF_UNIX, {}};
    port.server_socket.copy(address.sun_path, sizeof address.sun_path - 1);
    if (!server ||
        connect(server.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0)
      continue;
    const auto link = std::make_shared<Link>(port, std::move(client), std::move(server));
    for (const int descriptor : {link->client.socket.get(), link->server.socket.get()}) {
      links_[descriptor] = link;
      watch(events_.get(), descriptor);
    }
  }
}

void Relay::serve() {
  std::array<epoll_event, 128> events{};
  const int count = epoll_wait(events_.get(), events.data(), events.size(), 0);
  auto due = following_;
  for (const auto& event : std::span(events).first(static_cast<std::size_t>(std::max(count, 0)))) {
    const int descriptor = event.data.fd;
    if (ports_.contains(descriptor)) {
      accept_on(*ports_.at(descriptor));
    } else if (const auto found = links_.find(descriptor); found != links_.end()) {
      const auto& link = found->second;
      auto& side = descriptor == link->client.socket.get() ? link->client : link->server;
      if (event.events != EPOLLOUT)
        side.receive((event.events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0);
      due[link->client.socket.get()] = link;
    }
  }
  for (const auto& [descriptor, link] : due) {
    const bool is_open = link->advance(observer_);
    following_.erase(descriptor);
    if (is_open && link->is_following()) following_[descriptor] = link;
    if (is_open) continue;
    // A child that is being forked may share the sockets, which would keep them in the set.
    for (const int side : {descriptor, link->server.socket.get()}) {
      epoll_ctl(events_.get(), EPOLL_CTL_DEL, side, nullptr);
      links_.erase(side);
    }
  }
}

}  // namespace seckill
