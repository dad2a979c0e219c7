// The flows that take no lock: one Lua script accepts the order, the buyer is answered at once, and
// a consumer writes the ledger later.
#pragma once

#include "sim/sale/sale.h"

namespace seckill {

FlowKind queue_flow();
FlowKind stream_flow();

}  // namespace seckill
