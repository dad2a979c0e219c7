// Our own experiments on a service's locks.
#pragma once

#include "sim/service/run/race_run.h"

namespace seckill::racing {

// Finds out which of the keys that lone requests have created are locks.
void learn_locks(RaceRun& run, const std::vector<RanSchedule>& lone);
// Judges what a lone request did with its locks, now that they are known.
void judge_locks_in(RaceRun& run, const RanSchedule& lone);
// For each release that has not been tested: stalls a holder just before it, ends its lease and
// lets a rival in, from another node and from its own. Where no rival gets the lock, we play one.
// It judges only foreign-unlock.
void try_the_unlocks(RaceRun& run);

}  // namespace seckill::racing
