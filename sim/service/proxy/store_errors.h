// The errors with which each store really refuses a call.
#pragma once

#include "sim/service/proxy/relay.h"

namespace seckill {

// Redis says that a script keeps it busy.
Substitute busy_error(const StoreCall& call);
// A database says that the statement lost a deadlock, and leaves its transaction as it then would.
Substitute deadlock_error(SqlDialect dialect, const StoreCall& call, bool in_transaction);

}  // namespace seckill
