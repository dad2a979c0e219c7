// Every state of a small sale, with the moves that a player has in each. A page can then offer the
// sale as a game, and needs to know no rule of it.
#pragma once

#include "sim/audit/excerpt.h"
#include "sim/sale/sale.h"
#include "sim/schedule/schedule.h"

namespace seckill {

struct Game {
  // A request takes a step, or a fault strikes it. A stall includes the time that it lasts.
  struct Option {
    int request;
    std::optional<FaultKind> fault;
    std::size_t leads_to;
    Schedule moves;
    std::vector<ActorEvent> events;
  };

  struct Thread {
    std::optional<Step> next = {};  // nothing once it has ended
    std::optional<Outcome> outcome = {};
    bool has_arrived = false, has_monitor = false, is_blocked = false;
  };

  struct State {
    std::vector<Thread> threads = {};                     // by request
    std::vector<std::pair<int, std::int64_t>> keys = {};  // by buyer: its owner, and its ms left
    LedgerState ledger = {};
    bool is_won = false, is_at_rest = false;
    std::vector<Option> options = {};
    std::optional<std::size_t> best = {};  // the option that wins soonest; nothing if none can
  };

  // The goal is to bring about this finding. The first state is the opening.
  static Game of(const Sale& sale, int max_faults, Finding goal);

  std::vector<State> states;
  std::int64_t schedules = 0;  // the ways in which it can be played to its end
};

}  // namespace seckill
