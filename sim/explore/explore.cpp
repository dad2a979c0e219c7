#include "sim/explore/search.h"
#include "store/os/interrupt.h"

namespace seckill {

Exploration explore(const Sale& sale, const Bounds& bounds) {
  const auto start = steady_now();
  const bool exhausts = bounds.strategy == Strategy::exhaustive;
  const auto search = exhausts ? search_exhaustively(sale, bounds) : search_randomly(sale, bounds);
  Exploration result;
  result.exhaustive = exhausts && search.cut_short.empty();
  result.any_order_placed = search.any_order_placed;
  result.states = search.states;
  result.schedules = search.schedules;
  if (!search.cut_short.empty() && (exhausts || search.schedules == 0)) {
    result.doubts.push_back("the search was cut short by " + search.cut_short);
  } else if (bounds.max_faults > 0) {
    for (const auto& fault : search.never_fired) {
      result.doubts.push_back(
          fmt::format("{} never fired: no request reached the step", fault.text()));
    }
  }
  for (const auto& [finding, path] : search.paths) {
    result.counterexamples[finding] =
        schedule_of(sale, shrink(sale, bounds.max_faults, finding, path));
  }
  result.elapsed = steady_now() - start;
  return result;
}

}  // namespace seckill
