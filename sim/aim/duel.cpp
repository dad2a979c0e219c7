#include "sim/aim/duel.h"

#include <algorithm>

namespace seckill {

void fight(Duel& duel, std::vector<AimedFault>& faults) {
  while (!faults.empty()) {
    const auto which = duel.hold_victim(faults);
    if (!which) break;
    const auto fault = faults.at(*which);
    faults.erase(faults.begin() + static_cast<std::ptrdiff_t>(*which));
    duel.strike(fault, faults.empty());
    // Faults at one step strike together, before the rival has its turn.
    const bool together = !stalls(fault.kind) && fault.kind != FaultKind::crash &&
                          std::ranges::find(faults, fault.step, &AimedFault::step) != faults.end();
    if (!together) duel.hold_rival();
    duel.resume();
  }
  duel.finish();
}

}  // namespace seckill
