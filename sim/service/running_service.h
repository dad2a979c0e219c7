#pragma once

#include "sim/service/proxy/relay.h"
#include "sim/service/replies.h"
#include "sim/service/service_driver.h"
#include "sim/service/tokens.h"
#include "store/redis/connection.h"
#include "store/redis/server.h"
#include "store/sql/sql_server.h"

namespace seckill {

// The user's service at work: its nodes, and their private servers behind the relay. All of it ends
// with this object. Every wait serves the relay, and throws if a node dies unasked.
class RunningService {
 public:
  // Starts the servers, and no node.
  RunningService(const Service& service, const Sale& sale, const ServiceOptions& options, int nodes,
                 const Workspace& workspace, const ServiceListener& listener);
  RunningService(const RunningService&) = delete;
  ~RunningService();

  const Service& service() const { return service_; }
  int nodes() const { return static_cast<int>(ports_.size()) - 1; }
  Relay& relay() { return relay_; }
  RedisConnection& redis() { return redis_; }
  SqlServer* database() { return database_.get(); }  // null without [database]
  std::string redact(std::string_view text) const { return redact_(text); }

  // Returns whether `holds` came true within `limit`. It is asked at least once in each `interval`.
  bool await(Duration limit, const std::function<bool()>& holds,
             Duration interval = std::chrono::milliseconds(5));
  void let_pass(Duration duration);
  // Runs `work`, which may use only the database's admin connection. That may have to wait for a
  // node's transaction, which cannot end unless the relay is served. Returns whether some SQL of a
  // node went through meanwhile.
  bool run_own_sql(const std::function<void()>& work);

  // Starts every node that is not running, and waits until they listen.
  void start_nodes();
  void kill_node(int node) { nodes_.erase(node); }
  bool is_running(int node) const { return nodes_.contains(node); }
  const Child& process(int node) const { return nodes_.at(node).child; }
  std::string last_output_of(int node) const;
  const Relay::Traffic& redis_traffic(int node) const {
    return relay_.traffic(ports_of(node).redis);
  }
  // The streams that consumers have read, and how often they have looked for old entries.
  std::set<std::pair<int, std::string>> streams() const;
  std::int64_t claims() const;
  const Relay::Traffic& sql_traffic(int node) const { return relay_.traffic(ports_of(node).sql); }

  // What {stock} stands for from now on.
  void set_stock(std::int64_t stock) { stock_ = stock; }
  // `node` is 0 for anything but a node's own command.
  std::string fill(std::string_view text, int node = 0) const;
  // Runs one of the file's commands, and returns what it printed.
  std::string run(std::string_view key, const std::string& command);
  std::string last_printed() const;

  // The buyer's token, or number.
  std::string name_of_buyer(int buyer) const;
  // Returns a ticket.
  int send(const RequestSpec& spec, int buyer, int node);
  std::optional<Response> take(int ticket) { return http_.take(ticket); }
  void allow_more_time(Duration more) { http_.allow_more_time(more); }
  // UsageError, with the reply and the node's output, if the file's pointers do not fit it.
  JudgedReply judge(const Response& response, const RequestSpec& spec, int node) const;
  std::string describe(const Response& response) const;
  // Sends a request alone. Later ones get the cookies that it set, and the values that it saves.
  Response send_and_remember(const RequestSpec& spec, int buyer);
  void forget_sessions();

 private:
  // A process group, which the janitor kills if we are killed.
  struct Group {
    Group(const Workspace& folder, const Program& program);
    Group(const Group&) = delete;
    ~Group();

    const Workspace& workspace;
    Child child;
  };
  struct Ports {
    int http = 0, redis = 0, sql = 0;
  };

  const Ports& ports_of(int node) const { return ports_.at(static_cast<std::size_t>(node)); }
  Program program(const std::string& command, int node, const std::string& name) const;
  std::filesystem::path log_of(int node) const {
    return workspace_.path() / fmt::format("node-{}.log", node);
  }
  void check_nodes() const;
  [[noreturn]] void fail(int node, const std::string& what) const;

  const Service& service_;
  const Sale& sale_;
  const Workspace& workspace_;
  const ServiceListener& listener_;
  TokenRedactor redact_;
  RedisServer redis_server_;
  std::unique_ptr<SqlServer> database_;
  RedisConnection redis_;
  Relay relay_;
  HttpClient http_;
  std::vector<Ports> ports_;  // by node; those of node 0 are for the file's own commands
  std::map<int, Group> nodes_;
  std::set<int> listening_;
  std::int64_t stock_;
  Duration next_check_{};
  Placeholders saved_;
  std::map<int, std::map<std::string, std::string>> cookies_;  // by buyer
};

}  // namespace seckill
