// The memory that the main process shares with its nodes. Through it the main process holds and
// moves their threads, and what they have recorded survives their death.
#pragma once

#include <atomic>
#include <span>

#include "sim/history/event_buffer.h"
#include "sim/sale/sale.h"
#include "store/os/notifier.h"

namespace seckill {

// One thread of a node.
struct ThreadControl {
  enum class State : std::uint8_t {
    idle,  // has nothing to do
    running,
    held,     // stands before `step` until the main process makes it `running` again
    blocked,  // waits for a mutex; whoever hands that over makes it `running`
  };

  std::atomic<State> state{State::idle};
  std::atomic<StepSet> stops{};  // the steps to hold before; with none the thread runs free
  std::atomic<Step> step{};
  std::atomic<int> assigned{no_request};  // a request from the main process, or one's timer
  std::atomic<bool> in_request{false};
  // Whether it has slept, or found nothing to consume, since it last moved.
  std::atomic<bool> waited{false};
  std::atomic<bool> granted{false};                    // Its request has been granted the lock.
  std::atomic<std::optional<FaultKind>> call_fault{};  // that is to strike its next call
  std::atomic<Outcome> outcome{};                      // of its last request
  std::atomic<bool> holds_session_lock{false};         // as MySQL or ZooKeeper was last seen to say
  Notifier wakeup;
  EventBuffer events;
};

struct NodeControl {
  std::atomic<bool> ready{false};
  std::atomic<int> dealt{0};  // how many of its requests it has taken, over all its lives
  // While `freezing`, no thread goes into a store or an event buffer; `inside` counts those within.
  std::atomic<bool> freezing{false};
  std::atomic<int> inside{0};
  std::atomic<bool> has_work{false};  // for its consumer
  Notifier thaw, work;

  bool can_reach(int master) const {
    return cut_off_until_.at(static_cast<std::size_t>(master)) == 0;
  }
  // The partition lasts until heal() is told that this request has ended.
  void cut_off(int master, int request) {
    if (can_reach(master)) cut_off_until_.at(static_cast<std::size_t>(master)) = request + 1;
  }
  void heal(int request) {
    for (auto& until : cut_off_until_) {
      if (until == request + 1) until = 0;
    }
  }

 private:
  std::array<std::atomic<int>, most_masters> cut_off_until_{};  // a request's number plus 1, or 0
};

// Who may send requests by themselves.
enum class Admission : std::uint8_t {
  nobody,
  other_buyers,  // those past `aimed_buyers`, while `spare_stock` lasts
  everybody,
  over,  // the requests have ended: consumers drain, and nodes exit
};

struct Failure {
  std::atomic<bool> claimed{false}, written{false};
  bool is_usage = false;
  std::array<char, 1000> message{};
};

struct ClusterControl {
  Notifier state_changed;      // for the main process: a thread or a node has changed
  Notifier admission_changed;  // for threads: the admission has changed, or stock has come spare
  std::atomic<Admission> admission{Admission::nobody};
  std::atomic<int> aimed_buyers{0};
  std::atomic<std::int64_t> spare_stock{0};
  std::atomic<int> finished{0};
  std::atomic<std::int64_t> decrements{0};  // requests that have come as far as taking stock
  std::atomic<std::int64_t> seconds_skipped{0};
  std::atomic<bool> had_late_renewal{false};  // One has failed, over a lease after the one before.
  std::array<std::atomic<int>, most_masters> servers{};  // which server is each master now
  // Of MySQL or ZooKeeper: a number that orders its calls, and its restarts and expiries so far.
  std::atomic<std::int64_t> session_calls{0};
  std::atomic<int> outages{0};
  std::array<NodeControl, 64> nodes;
  Failure failure;
};

class SharedMemory {
 public:
  explicit SharedMemory(const Sale& sale);
  SharedMemory(const SharedMemory&) = delete;
  ~SharedMemory();

  ClusterControl& cluster() const { return *cluster_; }
  NodeControl& node(int node) const {
    return cluster_->nodes.at(static_cast<std::size_t>(node - 1));
  }

  // A node's threads: its workers from 1, then its consumer, then its timer.
  std::span<ThreadControl> controls(int node) const;
  ThreadControl& control(int node, int thread) const {
    return controls(node)[static_cast<std::size_t>(thread - 1)];
  }
  int consumer_thread() const { return threads_ + 1; }
  int timer_thread() const { return threads_ + 2; }

  // Whether the main process has sent this request itself, so that no node should.
  std::atomic<bool>& sent_by_main(int request) const {
    return sent_by_main_[static_cast<std::size_t>(request)];
  }

  // The sale's clock, the same in every process.
  Duration now() const;
  // Keeps the first failure of any node for the main process to throw.
  void report(const std::exception& failure) const;
  void throw_if_failed() const;

 private:
  int threads_;
  Duration start_;
  std::span<std::byte> memory_;
  ClusterControl* cluster_;
  std::span<ThreadControl> controls_;
  std::span<std::atomic<bool>> sent_by_main_;
};

}  // namespace seckill
