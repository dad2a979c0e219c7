#pragma once

#include <functional>

#include "sim/service/proxy/protocol.h"
#include "store/os/descriptor.h"

namespace seckill {

// What stands in for a call that is not to run, and for its reply.
struct Substitute {
  std::string to_server, to_client;
  std::string error;  // as text
};

// A call on its way through the relay. An observer steers it by its flags.
struct ProxiedCall {
  int node = 0;
  std::int64_t session = 0;
  StoreCall call;

  bool hold_call = false, hold_reply = false;
  bool lose_reply = false;  // The connection closes in place of the reply.

  // The client's connection closes now, and the server's stays until the call has run.
  bool drop_client = false;
  std::optional<Substitute> substitute = {};

  std::vector<StoreCall> behind = {};  // calls that have queued on its connection while it was held
  std::optional<CallResult> result = {};  // once the server has answered
  bool abandoned = false;                 // Its connection closed before the client had the reply.
};

// Moves bytes between TCP ports on 127.0.0.1 and servers' unix sockets, and knows no protocol. It
// has no thread: it works only within serve().
class Relay {
 public:
  class Observer {
   public:
    virtual ~Observer() = default;
    // Returns whether it wants to follow the call. If so, later calls of its connection wait for
    // it. A call that fetches work is followed without asking, since it may outlast its observer.
    virtual bool arrives(const std::shared_ptr<ProxiedCall>& call) = 0;
    // The server has answered a call that is followed. The client has yet to hear of it.
    virtual void answered(const std::shared_ptr<ProxiedCall>& call) = 0;
  };

  // What one port has seen.
  struct Traffic {
    std::int64_t connections = 0, calls = 0, deadlocks = 0;
    std::int64_t claims = 0;  // calls that ask for another consumer's stream entries
    bool wanted_tls = false;  // A client asked for TLS, and none has gone on without it.
    // From a key to the command that fetches from it.
    std::map<std::pair<int, std::string>, std::string> queues = {};
  };

  Relay();
  Relay(const Relay&) = delete;
  ~Relay();

  // Opens a port, whose calls are taken to be this node's, and returns its number.
  int listen(int node, std::string server_socket,
             std::function<std::unique_ptr<Protocol>()> make_protocol);
  const Traffic& traffic(int port) const;
  // Null for none.
  void observe(Observer* observer) { observer_ = observer; }

  // Whether a SQL client has a statement or a transaction under way, and has been heard of lately.
  bool is_sql_under_way() const;

  // Readable when there is work.
  int descriptor() const { return events_.get(); }
  // Does what can be done without waiting, for calls whose flags have changed too.
  void serve();

 private:
  struct Port;
  class Link;

  void accept_on(Port& port);

  Descriptor events_;
  Observer* observer_ = nullptr;
  std::map<int, std::unique_ptr<Port>> ports_;      // by descriptor
  std::map<int, std::shared_ptr<Link>> links_;      // by each of their two descriptors
  std::map<int, std::shared_ptr<Link>> following_;  // those with a followed call, by the client's
};

}  // namespace seckill
