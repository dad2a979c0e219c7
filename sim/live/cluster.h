#pragma once

#include <set>

#include "sim/history/run_record.h"
#include "sim/live/masters.h"
#include "sim/live/sessions.h"
#include "store/os/child.h"

namespace seckill {

using Progress = std::function<void(int finished, int requests)>;

// The running cluster, as the main process steers it: forked nodes, their Redis and their ledger.
// Every wait is bounded, and throws if a node fails or dies unasked. All of it ends with this
// object.
class Cluster {
 public:
  enum class Pace : std::uint8_t { free, scheduled };

  // Returns with every node ready. No request has been sent, and consumers are held.
  Cluster(const Sale& sale, const RedisChoice& redis, Pace pace, Progress progress = {});

  const Sale& sale() const { return context_.sale; }

  // Sends a request on its node's first idle thread from `thread` on, which is to stop before any
  // of `stops`. Null if there is none.
  ThreadControl* send(int request, StepSet stops, int thread = 1);
  ThreadControl& consumer(int node) const {
    return context_.memory.control(node, context_.memory.consumer_thread());
  }
  // Waits until the thread is held, blocked or idle.
  void settle(const ThreadControl& control);
  // Lets a held thread go on, to stop before any of `stops` or after a sleep, and waits for that.
  void advance(ThreadControl& control, StepSet stops);
  // Lets the thread run free, wherever it is.
  static void set_free(ThreadControl& control);
  // Waits for the end of the request that was sent on this thread.
  void await_end(const ThreadControl& control);
  // Runs one tick of a request's timer.
  void tick(int request);
  // Holds the node's timer thread before it next renews this holder's lock. Null if it never does.
  ThreadControl* hold_timer(const ThreadControl& holder);

  // Strikes the held thread. A stall lasts until resume(); a failover takes the master's cut
  // replica.
  void strike(FaultKind kind, ThreadControl& victim, int master);
  Actor timer_actor(int request) const {
    return {Role::timer, request, sale().user_of(request), sale().node_of(request),
            context_.memory.timer_thread()};
  }
  // In a replay, where a timer ticks only on demand.
  void strike_timer(FaultKind kind, int request, int master);
  void cut_replica(int master);
  bool is_cut(int master) const { return masters_.is_cut(master); }
  // Ends the pause of this thread's node, or its own stall, if there is one.
  void resume(const Actor& actor);
  bool had_late_renewal() const { return context_.memory.cluster().had_late_renewal; }
  bool is_paused(int node) const { return paused_.contains(node); }
  void let_pass(Duration duration);
  // Redis counts in whole milliseconds, so a key is surely gone this long after its time.
  static constexpr Duration past_expiry = std::chrono::milliseconds(3);
  // Waits until the stalled thread's key has expired, or has been renewed again and again.
  // Returns false if it could not wait that long.
  bool outlast_lease(const ThreadControl& victim);
  // Cuts the expiry of the thread's key down to one lease. Returns it in ms, as PTTL would.
  std::int64_t shorten_lease(const ThreadControl& holder);

  // Starts the other buyers, leaving a unit of stock each for victim and rival. It does nothing if
  // buyers share locks, since they would get in the way.
  void admit_other_buyers(int aimed_buyers);
  void admit_everybody();
  // Lets everything run to its end, and hands over the evidence.
  RunRecord finish(RunSummary summary);
  // Kills the nodes where they stand, so that what they hold is not judged as left behind.
  RunRecord abandon(RunSummary summary);

 private:
  ThreadControl& timer_of(int node) const {
    return context_.memory.control(node, context_.memory.timer_thread());
  }
  void strike(FaultKind kind, ThreadControl& victim, Actor actor, Step step, int master);
  void await(const std::function<bool()>& holds);
  void check_health() const;
  std::string uuid_of(int node) const { return sale().node_uuid(node, lives_.at(node) - 1); }
  void start_node(int node);
  void await_start(int node);
  void freeze(int node);
  void thaw(int node) const;
  void on_frozen_cluster(const std::function<void()>& act);
  void crash(int node);
  void admit(Admission admission) const;
  RunRecord close(RunSummary summary);

  std::shared_ptr<Workspace> workspace_;
  std::string run_id_;
  Progress progress_;
  HistoryWriter history_;
  ClusterContext context_;
  Masters masters_;
  Sessions sessions_;
  std::map<int, Child> nodes_;
  std::map<int, int> lives_;
  std::set<int> paused_;
  std::set<std::pair<int, int>> stalled_;  // node and thread
};

}  // namespace seckill
