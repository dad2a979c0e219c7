#pragma once

#include "sim/live/site.h"

namespace seckill {

// The body of a forked node: starts its threads, serves until the sale is over, and returns the
// exit code. `life` counts its earlier starts. Failures go to the board.
int run_node(const Site& site, int number, int life);

}  // namespace seckill
