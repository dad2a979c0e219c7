#pragma once

#include <deque>

#include "sim/audit/digest.h"
#include "sim/audit/finding.h"
#include "store/ledger/ledger.h"

namespace seckill {

struct OrderFacts {
  std::int64_t most_per_buyer = 0;
  std::vector<Order> offending;  // the first few that break a rule
};

// Adds the findings about orders and stock, given what each request was told. With no requests it
// judges the ledger alone.
OrderFacts audit_ledger(const LedgerState& state, const std::deque<RequestDigest>& requests,
                        Findings& found);

}  // namespace seckill
