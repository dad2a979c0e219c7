#pragma once

#include "sim/aim/duel.h"
#include "sim/service/buyers.h"

namespace seckill {

// A duel between two requests of one buyer, moved by holding their Redis commands.
class ServiceDuel final : public Duel {
 public:
  struct Stage {
    const Sale& sale;
    Shop& shop;
    Buyers& buyers;
    LockWatch& watch;
    Scribe& scribe;
    std::vector<std::string>& doubts;
  };

  ServiceDuel(const Stage& stage, int user)
      : stage_(stage), first_request_((user - 1) * stage.sale.attempts) {}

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
  void run_to_end(Part& part) const;

  Stage stage_;
  int first_request_;
  std::string account_;
  Part* victim_ = nullptr;
  Part* rival_ = nullptr;
  bool grants_together_ = false, stalled_ = false, paused_ = false;
};

}  // namespace seckill
