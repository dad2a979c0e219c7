#pragma once

#include "sim/service/proxy/proxy.h"
#include "sim/service/rows.h"
#include "sim/service/service.h"
#include "sim/service/tokens.h"
#include "store/redis/server.h"

namespace seckill {

// The user's service at work: its nodes, their Redis behind the proxy, and its state commands. All
// of it ends with this object. Every wait serves the proxy, and throws if a node dies unasked.
class RunningService {
 public:
  RunningService(const Service& service, const Sale& sale, const Workspace& workspace,
                 const std::string& redis_server, const TokenRedactor& redact,
                 Proxy::Observer& observer);

  // Resets the state, seeds Redis, and starts the nodes.
  void open();
  // Returns whether `holds` came true within `limit`.
  bool await(Duration limit, const std::function<bool()>& holds);

  Proxy& proxy() { return proxy_; }
  int port(int node) const { return ports_.at(node); }
  const Child& process(int node) const { return nodes_.at(node).child; }
  std::string output_of(int node) const;

  void kill_node(int node) { nodes_.erase(node); }
  void start_node(int node);
  void await_start(int node);
  void restart_redis();

  std::vector<Order> read_orders(Ids& ids);
  std::int64_t read_stock();

 private:
  // A process group, which the janitor kills if we are killed.
  struct Group {
    Group(const Workspace& folder, const Program& program);
    Group(const Group&) = delete;
    ~Group();

    const Workspace& workspace;
    Child child;
  };

  Program program(const std::string& command, int node, const std::string& name) const;
  std::string filled(std::string text, int node) const;
  // Returns what it printed.
  std::string run(std::string_view key, const std::string& command);
  template <class Parse>
  auto read(std::string_view key, const std::string& command, Parse parse);
  std::unique_ptr<RedisServer> start_redis();

  const Service& service_;
  const Sale& sale_;
  const Workspace& workspace_;
  const TokenRedactor& redact_;
  std::filesystem::path redis_program_;
  int redis_starts_ = 0;
  std::unique_ptr<RedisServer> redis_;
  Proxy proxy_;
  std::map<int, int> ports_;
  std::map<int, Group> nodes_;
  std::set<int> ready_;
};

}  // namespace seckill
