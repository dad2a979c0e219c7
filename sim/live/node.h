#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <unordered_map>

#include "sim/live/cluster_context.h"
#include "store/ledger/sqlite_ledger.h"
#include "store/redis/pipeline.h"

namespace seckill {

// What the threads of one "JVM" share, and no other node can see. Thread-safe.
class Node {
 public:
  Node(const ClusterContext& context, int number, const std::string& uuid);

  int number() const { return number_; }
  SqliteLedger& ledger() { return ledger_; }
  // Reconnects if the master has been replaced.
  RedisPipeline& redis(int master);
  SessionClient& sessions() { return *sessions_; }

  // Returns false if the mutex is held: the thread is then `blocked` until its turn comes.
  bool try_lock(std::int64_t user, ThreadControl& control);
  void unlock(std::int64_t user);

  void enqueue(const Order& order);
  std::optional<Order> dequeue();

  struct Timer {
    Actor actor;
    Duration period, due;
    Duration last_began;  // its last tick, or the timer itself
    Host::Tick tick;
  };
  void start_timer(Timer timer);
  void stop_timer(int request);
  // If the request's timer is due, waits until it has ticked.
  void await_overdue_tick(int request);
  // Waits a short while for a timer to fall due, and returns its request.
  int due_timer();
  // Passes the request's timer, if it has one, to `run`, which says whether it goes on.
  void tick(int request, const std::function<bool(const Timer&)>& run);

 private:
  struct Master {
    std::atomic<int> server{-1};
    std::unique_ptr<RedisPipeline> pipeline;
  };

  const ClusterContext& context_;
  int number_;
  SqliteLedger ledger_;
  std::array<Master, most_masters> masters_;
  std::unique_ptr<SessionClient> sessions_;

  std::mutex mutex_;
  std::unordered_map<std::int64_t, std::vector<ThreadControl*>>
      mutexes_;  // held ones, with their waiters
  std::deque<Order> queue_;

  std::mutex timer_mutex_;
  std::condition_variable timers_changed_;
  std::map<int, Timer> timers_;  // by request
  int ticking_ = no_request;
};

}  // namespace seckill
