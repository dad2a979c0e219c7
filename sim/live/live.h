// The live engine: forked nodes, real threads, real Redis and real SQLite.
#pragma once

#include "sim/live/cluster.h"
#include "sim/schedule/schedule.h"

namespace seckill {

// One whole sale, with its faults aimed.
RunRecord run_live(const Sale& sale, const RedisChoice& redis, const Progress& progress = {});

// Follows a schedule. If the cluster departs from it, the record says where, as a doubt.
RunRecord replay_live(const Sale& sale, const Schedule& schedule, const RedisChoice& redis);

}  // namespace seckill
