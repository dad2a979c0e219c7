#pragma once

#include "sim/live/cluster_context.h"

namespace seckill {

// The body of a forked node: starts its threads, serves until the sale is over, and returns the
// exit code. `life` counts its earlier starts. Failures go to the shared memory.
int run_node(const ClusterContext& context, int number, int life);

}  // namespace seckill
