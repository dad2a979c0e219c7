#pragma once

#include "sim/schedule/fault_injection.h"
#include "sim/service/buyers.h"

namespace seckill {

// A victim and a rival of one buyer, moved by holding their Redis commands.
class ServiceFaultTarget final : public FaultTarget {
 public:
  struct Context {
    const Sale& sale;
    RunningService& running;
    Buyers& buyers;
    LockWatch& watch;
    RedactedHistory& history;
    std::vector<std::string>& doubts;
  };

  // `stall` is the user's --stall, which does not apply to our own test of the unlock.
  ServiceFaultTarget(const Context& context, int user, std::optional<Duration> stall)
      : context_(context), stall_(stall), first_request_((user - 1) * context.sale.attempts) {}

  // Aims at the first of `faults` only.
  std::optional<std::size_t> hold_victim(std::span<const AimedFault> faults) override;
  void strike(const AimedFault& fault, bool last) override;
  void hold_rival() override;
  void resume() override;
  void finish() override;

  // For the reader, once it has been fought: what was held, and what came of it.
  const std::string& account() const { return account_; }

 private:
  std::int64_t lease_left() const;
  void end_lease();
  void wait_out_stall() const;
  void run_to_end(TrackedRequest& request) const;

  Context context_;
  std::optional<Duration> stall_;
  int first_request_;
  std::string account_;
  TrackedRequest* victim_ = nullptr;
  TrackedRequest* rival_ = nullptr;
  bool grants_together_ = false, stalled_ = false, paused_ = false;
};

}  // namespace seckill
