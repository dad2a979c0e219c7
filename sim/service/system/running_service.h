#pragma once

#include "sim/sale/sale.h"
#include "sim/service/system/buyers.h"
#include "sim/service/system/refusals.h"
#include "sim/service/system/rest.h"
#include "sim/service/system/store_set.h"
#include "store/os/interrupt.h"

namespace seckill::racing {

// The user's service at work: its nodes and processes, and their private servers behind the relay.
// All of it ends with this object. Every wait serves the relay, and throws if a node dies unasked.
class RunningService {
 public:
  // Starts the servers, and no node.
  RunningService(const Service& service, const Sale& sale, const ServiceOptions& options, int nodes,
                 const Workspace& workspace, const ServiceListener& listener);
  RunningService(const RunningService&) = delete;
  ~RunningService();

  const Service& service() const { return service_; }
  const Roster& roster() const { return roster_; }
  int nodes() const { return roster_.nodes(); }
  StoreSet& stores() { return stores_; }
  const StoreSet& stores() const { return stores_; }
  Relay& relay() { return stores_.relay(); }
  RedisStore& redis() { return stores_.redis(); }
  SqlStore* database() const { return stores_.database(); }  // null without [database]
  Buyers& buyers() { return buyers_; }
  std::string redact(std::string_view text) const { return buyers_.secrets().hide_in(text); }
  Message redact(const Message& message) const {
    return message.with_values([&](std::string_view value) { return redact(value); });
  }

  // Returns whether `holds` came true within `limit`. It is asked at least once in each `interval`.
  bool await(Duration limit, const std::function<bool()>& holds,
             Duration interval = std::chrono::milliseconds(5));
  void let_pass(Duration duration);
  // Waits until no byte is on its way, `stores_rest`, and every thread of the nodes and the broker
  // sleeps. It calls `gather` whenever something may have happened.
  void await_rest(
      const std::function<bool()>& stores_rest = [] { return true; },
      const std::function<void()>& gather = [] {});
  // Whether we have had to take silence for rest, since some node's process is not ours to see, or
  // has a thread that never sleeps.
  bool has_guessed_rest() const { return has_guessed_rest_; }
  // Runs `work`, which may use only our own connections to the stores. That may have to wait for a
  // node's transaction, which cannot end unless the relay is served. Returns whether some SQL of a
  // node went through meanwhile.
  bool run_own_work(const std::function<void()>& work);

  void await_broker();
  // Starts every node and process that is in use and not running, and waits until they are ready.
  void start_nodes();
  void kill_node(int node);
  void kill_nodes();
  // While this is on, only the first node and the first copy of each process run.
  void use_single_copies(bool is_on);
  bool lacks_nodes() const;
  bool is_running(int node) const { return nodes_.contains(node); }
  // A fault has struck, and these may die of it, at once or much later. Such a one is then simply
  // not running, as if we had killed it.
  void excuse_deaths_of(const std::set<int>& nodes);
  // Takes note of every death so far. NodeFailure if one has no excuse.
  void check_nodes();
  // Whether one has died after the schedule in which its fault struck.
  bool has_died_late() const { return has_died_late_; }
  bool has_excuses() const { return !excused_.empty(); }
  void end_excuses() { excused_.clear(); }
  const Child& process(int node) const { return nodes_.at(node).child; }
  std::string last_output_of(int node) const;
  std::filesystem::path log_of(int node) const {
    return workspace_.path() / fmt::format("node-{}.log", node);
  }
  // All that descend from the node's command.
  std::vector<pid_t> processes_of(int node) const {
    return processes_with({workspace_.run_mark(), node});
  }

  const Guard& guard() const { return guard_; }
  const Refusals& refusals() const { return refusals_; }
  // UsageError if a request has needed a server, a stub or a protocol that it cannot have.
  void check_needs();
  // Whether some node's process is not one that we started, as with `docker run`.
  bool has_unseen_node() const { return rest_.has_unseen_node(); }
  // While this is on, what a node does counts as a request's doing, even after the reply.
  void set_schedule_running(bool is_running) {
    is_schedule_running_ = is_running;
    has_struck_ = false;
    broker_rested_at_ = -1;
  }
  // The streams that consumers have read, and how often they have looked for old entries.
  std::set<RedisKey> streams() const;
  std::int64_t claims() const;

  // What {stock} stands for from now on.
  void set_stock(std::int64_t stock) { stock_ = stock; }
  // `node` is 0 for anything but a node's own command.
  std::string fill(std::string_view text, int node = 0) const;
  // Runs one of the file's commands, and returns what it printed. Only `setup` is guarded.
  std::string run(std::string_view key, const std::string& command,
                  Duration limit = std::chrono::seconds(60));
  std::string last_printed() const;

  std::string name_of_buyer(int buyer) const { return buyers_.name_of(buyer); }
  // Returns a ticket.
  int send(const RequestSpec& spec, int buyer, int node);
  std::optional<Response> take(int ticket);
  // Sends a request of which we hold nothing, and waits for its reply.
  Response exchange(const RequestSpec& spec, int buyer, int node);
  void forget(int ticket) {
    nodes_of_tickets_.erase(ticket);
    http_.forget(ticket);
  }
  void allow_more_time(Duration more) { http_.allow_more_time(more); }
  // UsageError, with the reply and the node's output, if the file's pointers do not fit it.
  JudgedReply judge(const Response& response, const RequestSpec& spec, int node) const;
  // While this is on, such a success is only queued, and its id is a ticket and no order's.
  void take_202_for_queued(bool is_on) { takes_202_for_queued_ = is_on; }
  std::string describe(const Response& response) const { return buyers_.describe(response); }

 private:
  // A command, and every process that it starts.
  struct Group {
    Group(Child first, ProcessMark its_mark) : child(std::move(first)), mark(its_mark) {}
    Group(const Group&) = delete;
    ~Group() {
      child.kill();
      end_processes_with(mark);
    }

    Child child;
    ProcessMark mark;
  };
  // What a node had done before its present start.
  struct Past {
    std::uintmax_t printed = 0;
    std::int64_t connections = 0, fetches = 0;
  };

  Program program(const std::string& command, int node, const std::string& name) const;
  Child start_guarded(int node, const Program& program);
  void start_node(int node);
  void await_ready(int node);
  void let_workers_settle(std::vector<int> workers);
  // What we are still waiting for; empty if the node is ready.
  std::string lack_of(int node) const;
  int http_port_of(int node) const { return guard_.ports().http_port_of(node); }
  bool serve();
  std::vector<int> descriptors() const;
  void check_now_and_then();
  [[noreturn]] void fail(int node, const std::string& what) const;

  const Service& service_;
  const Sale& sale_;
  const Workspace& workspace_;
  const ServiceListener& listener_;
  Buyers buyers_;
  Roster roster_;
  StoreSet stores_;
  HttpClient http_;
  std::map<int, int> own_ports_;  // by node: what {port} stands for
  Guard guard_;
  Refusals refusals_;
  bool is_schedule_running_ = false;
  bool has_struck_ = false;  // A fault has, in this schedule.
  bool has_died_late_ = false;
  std::map<int, int> nodes_of_tickets_;
  std::map<int, Group> nodes_;
  std::map<int, Past> pasts_;
  std::set<int> ready_, excused_;
  std::optional<Duration> settling_;  // that the workers needed at their first start
  RestWatch rest_;
  std::int64_t broker_rested_at_ = -1;  // its count of stirs
  bool has_guessed_rest_ = false;
  std::int64_t stock_;
  bool takes_202_for_queued_ = false;
  Duration next_check_{};
};

}  // namespace seckill::racing
