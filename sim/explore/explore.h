// The explorer: the sale's own lock and flow code, under every schedule within some bounds.
#pragma once

#include "sim/audit/coverage.h"
#include "sim/history/run_record.h"
#include "sim/sale/sale.h"
#include "sim/schedule/schedule.h"

namespace seckill {

enum class Strategy : std::uint8_t { exhaustive, random };
inline constexpr std::array<Named<Strategy>, 2> strategies{
    {{Strategy::exhaustive, "exhaustive"}, {Strategy::random, "random"}}};

struct Bounds {
  Strategy strategy = Strategy::exhaustive;
  int max_faults = 1;
  Duration time_limit = std::chrono::seconds(60);
  std::int64_t schedules = 20'000;  // for `random`
};

struct Exploration {
  std::map<Finding, Schedule> counterexamples;  // each shrunk
  bool exhaustive = false;

  std::int64_t states = 0, schedules = 0;
  Duration elapsed{};
  Coverage coverage;
};

Exploration explore(const Sale& sale, const Bounds& bounds);
// Whether an exhaustive search comes upon this finding. Nothing if it is cut short first.
std::optional<bool> can_find(const Sale& sale, const Bounds& bounds, Finding finding);

// Follows a schedule. If the sale departs from it, the record says where, as a doubt.
RunRecord replay_simulated(const Sale& sale, const Schedule& schedule);

}  // namespace seckill
