#pragma once

#include "sim/service/system/pile_up.h"
#include "sim/service/system/running_service.h"
#include "sim/service/system/system.h"

namespace seckill::racing {

// One request of a schedule.
struct Entrant {
  const RequestSpec* spec;
  int buyer;
  int node;
};

// The user's service during one schedule. While this lives, every call of a node is held.
class LiveSystem final : public System, private Relay::Observer {
 public:
  LiveSystem(RunningService& running, std::vector<Entrant> entrants);
  LiveSystem(const LiveSystem&) = delete;
  ~LiveSystem() override;

  void send(int request) override;
  void run(const CallPtr& call, Release release) override;
  void deliver(const CallPtr& call) override;
  News await_rest() override;
  News await_news(Duration limit) override;
  void keep_alive(std::vector<CallPtr> calls) override { kept_alive_ = std::move(calls); }
  Duration now() override { return steady_now() - start_; }

  const std::vector<Response>& responses() const { return responses_; }
  // The forms of the calls that were waiting for work when the schedule began.
  const std::set<std::string>& idle_fetches() const { return idle_fetches_; }

  // The keys that a node has looked at while it started again.
  const std::set<RedisKey>& keys_read_at_start() const { return keys_read_at_start_; }

  // For faults.
  ProxiedCall& on_the_wire(const CallPtr& call) { return *flights_.at(call).proxied; }
  void kill_node(int node);
  // As if its node had died just before it.
  void take_back_reply(int request);
  // Starts the nodes that are not running. No call is held meanwhile.
  void restart_nodes();

 private:
  struct Flight {
    std::shared_ptr<ProxiedCall> proxied;
    Release release = {};
    bool is_unheld = false;
    Duration let_go{};
  };

  void arrives(const std::shared_ptr<ProxiedCall>& proxied) override;
  void answered(const std::shared_ptr<ProxiedCall>& proxied) override;
  void pushed(const std::shared_ptr<ProxiedCall>& proxied) override;
  void closed(std::int64_t connection) override;

  CallPtr take_on(const std::shared_ptr<ProxiedCall>& proxied);
  void finish(const CallPtr& call);
  [[noreturn]] void refuse_pile_up() const;
  void gather();
  bool stores_rest();
  std::int64_t messages_to(int node) const;

  RunningService& running_;
  std::vector<Entrant> entrants_;
  std::vector<Response> responses_;
  std::map<int, int> tickets_;  // by request, until it has its reply
  std::map<CallPtr, Flight> flights_;
  std::set<CallPtr> awaiting_script_;  // Redis did not know it, so the client sends it again.
  std::map<std::int64_t, std::string> begins_;          // by connection, until its next call
  std::map<std::int64_t, std::int64_t> last_answered_;  // by connection: that call's sequence
  std::map<int, std::int64_t> messages_;                // by node
  std::set<std::string> idle_fetches_;
  std::set<RedisKey> keys_read_at_start_;
  std::vector<CallPtr> kept_alive_;
  News news_;
  PileUp pile_up_;
  bool holds_calls_ = true;
  std::int64_t sequence_ = 0;
  Duration start_ = steady_now(), next_keep_alive_ = start_;
};

}  // namespace seckill::racing
