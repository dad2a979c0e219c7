// Aiming faults. Left to chance, a fault almost never lands where it hurts, so one buyer's
// requests follow a short schedule: a victim, which is struck, and a rival, which comes in behind
// it.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "sim/history/fault.h"

namespace seckill {

struct AimedFault {
  FaultKind kind;
  Step step;
};

// One buyer's victim and rival, as an engine can move them. Every call waits on events, for a
// bounded time.
class FaultTarget {
 public:
  virtual ~FaultTarget() = default;

  // Runs the victim until it stands before the step of one of `faults`, and returns which. Nothing
  // if it ends, or has to wait for the rival, first.
  virtual std::optional<std::size_t> hold_victim(std::span<const AimedFault> faults) = 0;
  // Returns when the fault has done its work: a stall has outlasted the lease, a server is back.
  // `last` says that no other fault is to come.
  virtual void strike(const AimedFault& fault, bool last) = 0;
  // Runs the rival until it has counted its buyer's orders, unless it is refused first. If an
  // earlier fault's rival has ended, another of the buyer's requests takes its place.
  virtual void hold_rival() = 0;
  // Ends a pause.
  virtual void resume() = 0;
  // Runs the victim to its end, then the rival.
  virtual void finish() = 0;
};

// Strikes the victim with each of `faults` whose step it reaches, and removes those from the list.
void inject_faults(FaultTarget& target, std::vector<AimedFault>& faults);

}  // namespace seckill
