// The one judge. It sees the final state and the history, and never which lock, flow or fault was
// chosen.
#pragma once

#include "sim/audit/cause.h"
#include "sim/audit/coverage.h"

namespace seckill {

struct Audit {
  Findings found;
  std::map<Finding, std::int64_t>
      found_in_races;  // of a service, by schedules that are not in this history
  Coverage coverage;
  std::map<Finding, Cause> causes;  // of each finding's first case
  Excerpt excerpt;

  std::int64_t orders = 0, initial_stock = 0, stock_left = 0, most_orders_of_one_buyer = 0;
  Statistics statistics;

  // Every row that breaks a rule, each once.
  std::vector<Order> offending_orders() const;
};

// An excerpt takes a second pass over the history.
enum class Excerpts : std::uint8_t { if_found, always, whole };

// The history may be null. UsageError if it is damaged, or is another run's.
Audit audit(const LedgerState& state, const History* history,
            Excerpts excerpts = Excerpts::if_found);

}  // namespace seckill
