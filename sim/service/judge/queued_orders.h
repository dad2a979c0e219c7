#pragma once

#include "sim/service/engine/schedule_log.h"
#include "sim/service/system/store_set.h"

namespace seckill::racing {

// Whether a request that ran alone left its order to a consumer, and replied without a look at
// anything that the order changed. Such a reply cannot depend on the stock.
bool only_queues_its_order(const ScheduleLog& lone, const StoreSet& stores);

}  // namespace seckill::racing
