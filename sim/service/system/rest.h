#pragma once

#include <sys/types.h>

#include <map>
#include <set>
#include <string>
#include <vector>

#include "store/base/clock.h"
#include "store/os/descriptor.h"

namespace seckill::racing {

// Asks the kernel whether the nodes' processes are at work. A thread that sleeps, and that has not
// run since the reading before, has slept all the time in between.
class RestWatch {
 public:
  enum class State : std::uint8_t {
    at_rest,
    has_worked,  // A thread has run since the reading before, and may be asleep by now.
    at_work,
    unknown,  // The nodes that we can judge rest, and there is one that we cannot.
  };

  // A process belongs to the node whose number is its part of this mark.
  explicit RestWatch(std::uint64_t run_mark);

  // The node listens on this port. If no process of its own does, as with `docker run`, we cannot
  // see it at work.
  void note_start(int node, int port);
  // Likewise for one that listens on no port.
  void note_start_of_worker(int node, bool is_seen);
  bool has_unseen_node() const { return !unseen_.empty(); }
  // Bytes have moved, so whatever is at work is getting somewhere.
  void note_traffic();
  // It looks only at these nodes.
  State read(const std::set<int>& nodes);

 private:
  struct Thread {
    int node;
    Descriptor stat, schedstat;
    std::string counters = {};
    std::int64_t nanoseconds = 0;
  };

  // What a node has done since the last traffic, with no rest in between.
  struct Stint {
    Duration since, worked{};
  };

  // They include those of every thread of ours that is newer than `known`.
  std::vector<pid_t> ids_after(pid_t known) const;
  // Returns the nodes that have new threads.
  std::set<int> find_threads_after(pid_t known);
  std::map<int, State> read_threads(const std::set<int>& nodes);
  bool has_run(Thread& thread);
  bool spins(int node);

  std::uint64_t run_mark_;
  Descriptor load_;       // This file ends with the newest id.
  pid_t newest_id_ = 0;   // of a process or thread on the machine
  pid_t settled_id_ = 0;  // We know every thread of ours up to this one.
  std::map<pid_t, Thread> threads_;
  std::map<int, Stint> stints_;
  bool expects_rest_ = false;        // Nothing has moved since the last reading.
  std::set<int> unseen_, spinning_;  // nodes
};

}  // namespace seckill::racing
