#pragma once

#include "sim/aim/duel.h"
#include "sim/live/cluster.h"

namespace seckill {

// A duel between the first two requests of one buyer. In an asynchronous flow the victim's part
// passes to its node's consumer once the buyer has been answered.
class LiveDuel final : public Duel {
 public:
  // Other buyers must not have started; they start at the last strike.
  LiveDuel(Cluster& cluster, int user);

  std::optional<std::size_t> hold_victim(std::span<const AimedFault> faults) override;
  void strike(const AimedFault& fault, bool last) override;
  void hold_rival() override;
  void resume() override;
  void finish() override;

 private:
  void send_rival();
  bool at_consumer() const { return victim_ == &cluster_.consumer(node_); }

  Cluster& cluster_;
  int user_, first_request_, node_;
  Seat* victim_ = nullptr;  // null before it is sent and after it has died
  Seat* rival_ = nullptr;
  Actor struck_;
  bool victim_sent_ = false, rival_sent_ = false, rival_moved_ = false;
  int masters_lost_ = 0;
};

}  // namespace seckill
