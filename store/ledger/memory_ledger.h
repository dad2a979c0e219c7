#pragma once

#include <map>

#include "store/ledger/ledger.h"

namespace seckill {

// The explorer's ledger: a plain value that answers as SqliteLedger does.
class MemoryLedger final : public Ledger {
 public:
  MemoryLedger(LedgerState opening, bool unique_index)
      : state_(std::move(opening)), unique_index_(unique_index) {}

  LedgerAnswer execute(const LedgerCall& call) override;

  const LedgerState& ledger_state() const { return state_; }  // orders by id
  // Equal for two ledgers that no later call or audit could tell apart.
  std::string identity() const;

 private:
  LedgerAnswer count(const LedgerCall& call);
  LedgerAnswer::Status write(const LedgerCall& call);
  std::int64_t orders_of(std::int64_t user) const;
  std::int64_t fence_of(std::int64_t user) const;

  LedgerState state_;
  bool unique_index_;
  std::map<std::int64_t, std::int64_t> fences_;
};

}  // namespace seckill
