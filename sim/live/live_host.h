#pragma once

#include "sim/live/node.h"

namespace seckill {

// The seam on a real thread. It does what it is asked, records it, and holds the thread wherever
// the main process has told it to stop.
class LiveHost final : public Host {
 public:
  LiveHost(const ClusterContext& context, Node& node, int thread, const std::string& node_uuid);

  ThreadControl& control() { return control_; }
  // Runs the flow for one request. Returns whether it may have used up a unit of stock.
  bool serve(int request);
  void drain();
  bool tick(const Node::Timer& timer);

  Duration now() override { return context_.memory.now(); }
  std::int64_t unix_time() override;
  std::int64_t unix_ms() override;
  int request() const override { return events_.actor().request; }
  void sleep(Duration duration) override;
  void work(Duration duration) override;

  void note(Note note) override;
  void note_order(std::int64_t id) override { record(TookOnOrder{id}); }
  void lock_mutex(std::int64_t user) override;
  void unlock_mutex(std::int64_t user) override;
  void start_timer(Duration period, Tick tick) override;
  void stop_timer() override { node_.stop_timer(events_.actor().request); }
  void enqueue(const Order& order) override;
  std::optional<Order> dequeue() override;
  void wake_consumers() override;

 private:
  class StoreAccess;

  void reach(Step step) override;
  Reply send(int master, const Command& command) override;
  Reply send_to_lock_server(const Command& command) override;
  LedgerAnswer send(const LedgerCall& call) override;

  void act_as(Role role, int request);
  void record(Event::What what);
  void await_rival_for_last_unit();
  void signal_work(int node);
  bool steered() const { return !control_.stops.load().empty(); }

  const ClusterContext& context_;
  Node& node_;
  ThreadControl& control_;
  EventBuffer& events_;
  std::string lock_key_;
  bool holding_ = false;
  bool took_stock_ = false;
};

}  // namespace seckill
