// Our own experiments on a service's locks.
#pragma once

#include "sim/service/run/race_run.h"

namespace seckill::racing {

// Finds out which of the keys that lone requests have created are locks.
void learn_locks(RaceRun& run, const std::vector<RanSchedule>& lone);
// Judges what a lone request did with its locks, now that they are known.
void judge_locks_in(RaceRun& run, const RanSchedule& lone);

// A lock that a real rival has taken from this request of the race.
struct ContestedLock {
  KnownLocks::Candidate lock;
  int victim;
};

// For each release that has not met a rival: stalls a holder just before it, ends its lease and
// lets a rival in. Where no rival gets the lock, we play one. It judges only foreign-unlock.
std::vector<ContestedLock> try_the_unlocks(RaceRun& run);
// A token may be unique among the nodes, and yet the same for all requests of one.
void try_the_unlocks_on_one_node(RaceRun& run, const std::vector<ContestedLock>& contested);

}  // namespace seckill::racing
