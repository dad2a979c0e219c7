#pragma once

#include <functional>
#include <variant>

#include "sim/service/wire/protocol.h"
#include "store/os/descriptor.h"

namespace seckill {

// A call on its way through the relay. An observer steers it by its flags, at any time before the
// step that a flag concerns. Calls of one connection run in their order, each when the server has
// answered the one before, and their replies keep that order too.
struct ProxiedCall {
  int node = 0;
  std::int64_t connection = 0;  // No two connections of a relay have the same number.
  std::int64_t session = 0;     // the number by which a SQL server knows that connection
  StoreCall call;

  bool hold_call = false, hold_reply = false;
  bool lose_reply = false;  // The connection closes in place of the reply.
  // The client's connection closes now, and the server's stays until the call has run.
  bool drop_client = false;
  // It does not run. The client gets an error that its store really gives, and its transaction is
  // left as that error would leave it.
  bool fail = false;
  // Only with Scope::autocommit. It runs in a transaction of ours. If it succeeds, a call with
  // Scope::our_commit arrives next, and the client hears nothing until that has run. The client
  // then gets this call's reply, or the COMMIT's error, as if nothing had been divided.
  bool divide = false;

  bool is_sent = false;                   // to the server
  std::optional<CallResult> result = {};  // once the server has answered
  bool abandoned = false;                 // Its connection closed before the client had the reply.
};

// Moves bytes between TCP ports on 127.0.0.1 and our servers, and knows no protocol. It
// has no thread: it works only within serve().
class Relay {
 public:
  class Observer {
   public:
    virtual ~Observer() = default;
    // A call has come whole, even if earlier ones of its connection are still held.
    virtual void arrives(const std::shared_ptr<ProxiedCall>& call) = 0;
    // The server has answered, and the client has yet to hear of it. That includes a call which
    // arrived before this observer did.
    virtual void answered(const std::shared_ptr<ProxiedCall>& call) = 0;
    // The server has sent work by itself. The call has its result, and its connection is one of
    // its own, since other replies may overtake it.
    virtual void pushed(const std::shared_ptr<ProxiedCall>& /*call*/) {}
    // Both sides of a connection have closed, so the server has ended its transaction.
    virtual void closed(std::int64_t /*connection*/) {}
  };

  // What one port has seen.
  struct Traffic {
    std::int64_t connections = 0, calls = 0, deadlocks = 0;
    std::int64_t messages = 0;          // that the server sent unasked, after a PUBLISH or a NOTIFY
    std::int64_t stirs = 0;             // times that anything has moved on its connections
    std::int64_t claims = 0;            // calls that ask for another consumer's stream entries
    std::int64_t fetches = 0;           // calls that ask for work, and subscriptions to queues
    bool wanted_tls = false;            // A client asked for TLS, and none has gone on without it.
    std::string_view unsupported = {};  // as Protocol gives it
    // From a key to the command that fetches from it.
    std::map<std::pair<int, std::string>, std::string> queues = {};
  };

  Relay();
  Relay(const Relay&) = delete;
  ~Relay();

  // A unix socket's path, or a port of 127.0.0.1. With neither, the protocol answers by itself.
  using Server = std::variant<std::monostate, std::string, int>;

  // Opens a port, whose calls are taken to be this node's, and returns its number.
  int listen(int node, std::function<Server()> server,
             std::function<std::unique_ptr<Protocol>()> make_protocol);
  const Traffic& traffic(int port) const;
  // Null for none. Without an observer, a client's batches and pipelines go to the server as they
  // came.
  void observe(Observer* observer) { observer_ = observer; }

  // The calls that a server has been sent and has not answered, whoever observed their arrival.
  std::vector<std::shared_ptr<ProxiedCall>> calls_at_servers() const;
  // Whether a server owes something other than the answer to a call, and no call stands before it:
  // its part of a login, the reply to a ping or a prepare, or the end of a connection that its
  // client has closed.
  bool awaits_server() const;
  // Whether a SQL client has a statement or a transaction under way, and has been heard of lately.
  bool is_sql_under_way() const;

  // Readable when there is work.
  int descriptor() const { return events_.get(); }
  // Does what can be done without waiting, for calls whose flags have changed too. Returns whether
  // any byte came or went, or any connection opened or closed.
  bool serve();

 private:
  struct Port;
  class Link;

  bool accept_on(Port& port);
  bool take_events();

  Descriptor events_;
  Observer* observer_ = nullptr;
  std::map<int, std::unique_ptr<Port>> ports_;  // by descriptor
  std::map<int, std::shared_ptr<Link>> links_;  // by each of their two descriptors
  // Those that have had an event or have something under way, by their numbers.
  std::map<std::int64_t, std::shared_ptr<Link>> busy_;
  std::int64_t connections_ = 0;
};

}  // namespace seckill
