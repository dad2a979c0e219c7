#pragma once

#include <map>

#include "sim/live/cluster_context.h"

namespace seckill {

// Which limit of a real MySQL or ZooKeeper this sale is past; empty if there is none.
std::string past_limit_of_lock_server(const Sale& sale);

// The MySQL or ZooKeeper of a live sale, and what faults do to its sessions. For the main process.
// In a sale whose locks are in Redis it starts nothing, and its calls do nothing.
class Sessions {
 public:
  // Fills in what the nodes need in `context` to reach the server.
  Sessions(ClusterContext& context, const Workspace& workspace, const LockServerPrograms& programs);

  // The node has just been stopped or killed, with none of its threads in a call.
  void fall_silent(int node, const std::string& process, bool has_died);
  void wake(const std::string& process) { silent_.erase(process); }
  // Waits until the server has really ended the sessions whose time is up.
  void await_expiries();
  // Needs all nodes frozen.
  Struck restart();

 private:
  struct Silent {
    Duration due;
    std::vector<ThreadControl*> holders;  // none if they have died
  };

  void record(const ThreadControl& holder, std::int64_t ttl_before, std::int64_t ttl_after) const;

  ClusterContext& context_;
  std::unique_ptr<LockServer> server_;
  std::map<std::string, Silent> silent_;  // by process
};

}  // namespace seckill
