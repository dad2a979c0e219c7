#pragma once

#include <atomic>
#include <mutex>

#include "store/session/lock_server.h"

namespace seckill {

// One process's session, through ZooKeeper's C client. That has threads of its own, which send the
// heartbeats, so a process must not fork while it has one of these.
class ZooKeeperClient final : public SessionClient {
 public:
  // Does not wait for the server. While its session lives, the node /alive-<process> exists.
  ZooKeeperClient(int port, Duration session_timeout, std::string process);

  // One try at reaching the server. It opens a new session if the last has expired.
  bool check_session();
  // Waits until check_session() succeeds.
  void await_session();
  bool is_alive(const std::string& process);

  SessionAnswer call(const SessionCall& call, int outages) override;

 private:
  class Session;
  std::shared_ptr<Session> current();

  std::string address_, process_;
  Duration session_timeout_;
  std::mutex mutex_;
  std::shared_ptr<Session> session_;
  static constexpr int unchecked = -1;
  std::atomic<int> checked_at_{unchecked};  // the count of outages at the last check
};

}  // namespace seckill
