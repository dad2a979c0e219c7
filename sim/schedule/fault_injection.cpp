#include "sim/schedule/fault_injection.h"

#include <algorithm>

namespace seckill {

void inject_faults(FaultTarget& target, std::vector<AimedFault>& faults) {
  // Of several faults at one step, those that take the victim past it or kill it must come last.
  std::ranges::stable_sort(faults, {}, [](const AimedFault& fault) {
    return std::pair(kills_node(fault.kind), strikes_reply(fault.kind));
  });
  while (!faults.empty()) {
    const auto which = target.hold_victim(faults);
    if (!which) break;
    const auto fault = faults.at(*which);
    faults.erase(faults.begin() + static_cast<std::ptrdiff_t>(*which));
    target.strike(fault, faults.empty());
    // Faults at one step strike together, before the rival has its turn.
    const bool together = !kills_node(fault.kind) &&
                          std::ranges::find(faults, fault.step, &AimedFault::step) != faults.end();
    if (!together) target.hold_rival();
    target.resume();
  }
  target.finish();
}

}  // namespace seckill
