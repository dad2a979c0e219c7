#include "sim/explore/search.h"
#include "store/os/interrupt.h"

namespace seckill {

Exploration explore(const Sale& sale, const Bounds& bounds) {
  const auto start = steady_now();
  const bool exhausts = bounds.strategy == Strategy::exhaustive;
  const auto search = exhausts ? search_exhaustively(sale, bounds) : search_randomly(sale, bounds);
  Exploration result;
  result.exhaustive = exhausts && search.cut_short.empty();
  result.coverage.order_placed = search.any_order_placed;
  result.states = search.states;
  result.schedules = search.schedules;
  if (!search.cut_short.empty() && (exhausts || search.schedules == 0)) {
    result.coverage.cut_short = search.cut_short;
  } else if (bounds.max_faults > 0) {
    result.coverage.never_fired = search.never_fired;
  }
  for (const auto& [finding, path] : search.paths) {
    result.counterexamples[finding] =
        schedule_of(sale, shrink(sale, bounds.max_faults, finding, path));
  }
  result.elapsed = steady_now() - start;
  return result;
}

bool can_find(const Sale& sale, const Bounds& bounds, Finding finding) {
  return search_exhaustively(sale, bounds).paths.contains(finding);
}

}  // namespace seckill
