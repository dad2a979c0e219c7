#pragma once

#include "sim/live/cluster.h"
#include "sim/schedule/fault_injection.h"

namespace seckill {

// The first two requests of one buyer, as victim and rival. In an asynchronous flow the victim's
// part passes to its node's consumer once the buyer has been answered.
class LiveFaultTarget final : public FaultTarget {
 public:
  // Other buyers must not have started; they start at the last strike.
  LiveFaultTarget(Cluster& cluster, int user);

  std::optional<std::size_t> hold_victim(std::span<const AimedFault> faults) override;
  void strike(const AimedFault& fault, bool last) override;
  void hold_rival() override;
  void resume() override;
  void finish() override;

  // Whether a fault struck after the buyer's last spare request had been refused.
  bool lacked_a_rival() const { return lacked_a_rival_; }

 private:
  void send_rival();
  void wait_out(FaultKind kind);
  bool at_consumer() const { return victim_ == &cluster_.consumer(node_); }

  Cluster& cluster_;
  int user_, first_request_, node_;
  ThreadControl* victim_ = nullptr;  // null before it is sent and after it has died
  ThreadControl* rival_ = nullptr;
  Actor struck_;
  int next_attempt_ = 1;  // the first of the buyer's requests that may yet be a rival
  bool victim_sent_ = false, rival_counted_ = false;
  bool rival_was_refused_ = false, lacked_a_rival_ = false;
  int masters_lost_ = 0;
};

}  // namespace seckill
