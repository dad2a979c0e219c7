#include "sim/service/proxy/proxy.h"

#include <fcntl.h>

#include <deque>
#include <utility>  // Asio 1.22 needs it first.
// clang-format off
#include <asio/co_spawn.hpp>
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/local/stream_protocol.hpp>
#include <asio/redirect_error.hpp>
#include <asio/steady_timer.hpp>
#include <asio/write.hpp>
// clang-format on

#include "sim/service/proxy/command_filter.h"
#include "sim/service/proxy/resp.h"
#include "store/base/error.h"
#include "store/base/text.h"
#include "store/os/interrupt.h"
#include "store/os/workspace.h"
#include "store/redis/connection.h"

namespace seckill {

using asio::awaitable;
using asio::use_awaitable;
using Tcp = asio::ip::tcp;
using Local = asio::local::stream_protocol;

struct Proxy::Core {
  Core(std::string pattern, Observer& watcher) : lock_keys(std::move(pattern)), observer(watcher) {}

  // Returns when anything that a connection may wait for has changed.
  awaitable<void> change() {
    asio::error_code cancelled;
    co_await changes.async_wait(asio::redirect_error(use_awaitable, cancelled));
  }

  Reply call(int database, const Command& command) {
    if (std::exchange(own_database, database) != database)
      own->call({"SELECT", std::to_string(database)});
    return own->demand(command);
  }

  std::string lock_keys;
  Observer& observer;
  RedisAddress redis;
  std::unique_ptr<RedisConnection> own;
  int own_database = 0;
  std::int64_t sequence = 0;
  bool probing = false;
  // Replies are never parsed. To learn where one ends, the proxy sends PING with this word, and
  // takes the echo out of the stream again.
  std::string marker = "seckill-sim-" + unique_id();
  std::string ping = fmt::format("*2\r\n$4\r\nPING\r\n${}\r\n{}\r\n", marker.size(), marker);
  std::string echo = fmt::format("${}\r\n{}\r\n", marker.size(), marker);

  asio::io_context context{ASIO_CONCURRENCY_HINT_UNSAFE};
  asio::steady_timer changes{context, asio::steady_timer::time_point::max()};
  std::vector<Tcp::acceptor> acceptors;
};

namespace {

constexpr std::size_t chunk = std::size_t{32} * 1024;

// A closed connection ends its own coroutine. Anything else is thrown out of pump().
void rethrow(const std::exception_ptr& failure) {
  if (failure) std::rethrow_exception(failure);
}

// One client's connection, and its own connection to Redis.
class Link : public std::enable_shared_from_this<Link> {
 public:
  Link(Proxy::Core& core, int node, Tcp::socket client)
      : core_(core),
        client_(std::move(client)),
        server_(core.context),
        filter_(node, core.lock_keys) {}

  void start() {
    client_.set_option(Tcp::no_delay(true), ignored_);
    client_.non_blocking(true, ignored_);
    asio::error_code failure;
    server_.connect(Local::endpoint(core_.redis.socket), failure);
    if (failure) return;
    server_.non_blocking(true, ignored_);
    for (const int socket : {client_.native_handle(), server_.native_handle()})
      fcntl(socket, F_SETFD, FD_CLOEXEC);
    spawn(to_redis());
    spawn(to_client());
  }

 private:
  auto quietly() { return asio::redirect_error(use_awaitable, ignored_); }

  awaitable<void> to_redis() {
    std::vector<char> buffer(chunk);
    std::string bytes;
    std::vector<std::string_view> words;
    while (const auto got = co_await client_.async_read_some(asio::buffer(buffer), quietly())) {
      bytes.append(buffer.data(), got);
      std::size_t sent = 0;
      std::size_t read = 0;
      while (const auto size = read_command(std::string_view(bytes).substr(read), words)) {
        if (const auto proxied = filter_.hear(words, core_.observer.follows_all())) {
          co_await asio::async_write(server_, asio::buffer(bytes.data() + sent, read - sent),
                                     quietly());
          co_await escort(proxied, bytes.substr(read, *size));
          sent = read + *size;
        }
        read += *size;
      }
      // Most writes go at once, without a turn through the event loop.
      if (read > sent)
        sent += server_.write_some(asio::buffer(bytes.data() + sent, read - sent), ignored_);
      if (read > sent)
        co_await asio::async_write(server_, asio::buffer(bytes.data() + sent, read - sent),
                                   quietly());
      bytes.erase(0, read);
    }
    server_.shutdown(Local::socket::shutdown_send, ignored_);
  }

  awaitable<void> escort(std::shared_ptr<ProxiedCommand> proxied, std::string command) {
    // First the replies to earlier commands, one of which may block. In a transaction, none can.
    if (!filter_.ended_transaction()) co_await send_and_wait("", nullptr);
    core_.observer.arrives(proxied);
    while ((proxied->hold_command || core_.probing) && open_) co_await core_.change();
    if (proxied->cut_off && !proxied->hold_reply) close();
    if (open_) {
      core_.probing = true;
      const auto start = steady_now();
      std::vector<Reply> values;
      for (const auto& key : proxied->keys) {
        values.push_back(core_.call(proxied->database, {"MGET", key}));
        proxied->key_changes.push_back(
            {{0, ++core_.sequence}, core_.call(proxied->database, {"PTTL", key}).number});
      }
      co_await send_and_wait(std::move(command), proxied);
      for (std::size_t i = 0; i < proxied->keys.size(); ++i) {
        auto& change = proxied->key_changes[i];
        change.ttl_after = core_.call(proxied->database, {"PTTL", proxied->keys[i]}).number;
        const auto value = core_.call(proxied->database, {"MGET", proxied->keys[i]});
        // From outside we cannot tell an acquire from another write, so any may grant the lock.
        change.value = value_change(values[i].items.at(0), value.items.at(0), true);
        change.allow_for_expiry(steady_now() - start);
      }
      core_.probing = false;
      core_.observer.has_run(proxied);
    }
    proxied->done = true;
    core_.changes.cancel();
  }

  awaitable<void> send_and_wait(std::string command, std::shared_ptr<ProxiedCommand> proxied) {
    escorted_ = std::move(proxied);
    awaits_echo_ = true;
    command += core_.ping;
    co_await asio::async_write(server_, asio::buffer(command), quietly());
    while (awaits_echo_ && open_) co_await core_.change();
  }

  awaitable<void> to_client() {
    std::vector<char> buffer(chunk);
    std::string bytes;
    while (const auto got = co_await server_.async_read_some(asio::buffer(buffer), quietly())) {
      bytes.append(buffer.data(), got);
      const auto proxied = awaits_echo_ ? escorted_ : nullptr;
      std::size_t kept = 0;
      if (awaits_echo_ && remove_echo(bytes, core_.echo)) {
        awaits_echo_ = false;
        if (proxied) {
          proxied->reply = filter_.ended_transaction() ? "done" : describe_reply(bytes);
          proxied->failed = bytes.starts_with('-');
        }
        core_.changes.cancel();
        while (proxied && (!proxied->done || (proxied->hold_reply && !proxied->cut_off)))
          co_await core_.change();
        if (proxied && proxied->cut_off) break;
      } else if (awaits_echo_) {
        kept = proxied ? bytes.size() : start_of_echo_at_end(bytes, core_.echo);
      }
      deliver(std::string_view(bytes).substr(0, bytes.size() - kept));
      bytes.erase(0, bytes.size() - kept);
    }
    while (!backlog_.empty() && open_) co_await core_.change();
    close();
  }

  // Like Redis, keeps what the client is not ready for: it may read only after it has sent all.
  void deliver(std::string_view bytes) {
    if (backlog_.empty()) bytes.remove_prefix(client_.write_some(asio::buffer(bytes), ignored_));
    if (bytes.empty()) return;
    backlog_.emplace_back(bytes);
    if (backlog_.size() == 1) spawn(clear_backlog());
  }

  awaitable<void> clear_backlog() {
    for (; !backlog_.empty(); backlog_.pop_front()) {
      const auto& bytes = backlog_.front();
      if (co_await asio::async_write(client_, asio::buffer(bytes), quietly()) < bytes.size())
        close();
    }
    core_.changes.cancel();
  }

  void spawn(awaitable<void> work) {
    asio::co_spawn(
        core_.context, std::move(work),
        [alive = shared_from_this()](const std::exception_ptr& thrown) { rethrow(thrown); });
  }

  void close() {
    open_ = false;
    client_.close(ignored_);
    server_.close(ignored_);
    core_.changes.cancel();
  }

  Proxy::Core& core_;
  Tcp::socket client_;
  Local::socket server_;
  CommandFilter filter_;
  asio::error_code ignored_;
  bool open_ = true, awaits_echo_ = false;
  std::shared_ptr<ProxiedCommand> escorted_;
  std::deque<std::string> backlog_;
};

awaitable<void> accept_all(Proxy::Core* core, int node) {
  auto& acceptor = core->acceptors[static_cast<std::size_t>(node)];
  for (;;) {
    auto client = co_await acceptor.async_accept(use_awaitable);
    std::make_shared<Link>(*core, node, std::move(client))->start();
  }
}

}  // namespace

Proxy::Proxy(const RedisAddress& redis, int nodes, std::string lock_keys, Observer& observer)
    : core_(std::make_unique<Core>(std::move(lock_keys), observer)) {
  use(redis);
  for (int node = 0; node <= nodes; ++node) {
    auto& acceptor = core_->acceptors.emplace_back(
        core_->context, Tcp::endpoint(asio::ip::address_v4::loopback(), 0), false);
    fcntl(acceptor.native_handle(), F_SETFD, FD_CLOEXEC);
    asio::co_spawn(core_->context, accept_all(core_.get(), node), rethrow);
  }
}

Proxy::~Proxy() = default;

int Proxy::port(int node) const {
  return core_->acceptors.at(static_cast<std::size_t>(node)).local_endpoint().port();
}

void Proxy::pump(Duration duration) {
  core_->changes.cancel();  // The observer may have let something go.
  core_->context.run_for(duration);
}

bool Proxy::is_probing() const { return core_->probing; }

void Proxy::use(const RedisAddress& redis) {
  core_->redis = redis;
  core_->own = std::make_unique<RedisConnection>(redis);
  core_->own_database = 0;
}

Reply Proxy::call(int database, const Command& command) { return core_->call(database, command); }

std::int64_t Proxy::next_sequence() { return ++core_->sequence; }

}  // namespace seckill
