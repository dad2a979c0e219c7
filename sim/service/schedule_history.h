#pragma once

#include <span>

#include "sim/history/history_writer.h"
#include "sim/service/known_locks.h"
#include "sim/service/running_service.h"

namespace seckill {

// Writes a schedule's events, without tokens. `told` is what each request's buyer was told.
void write_schedule(HistoryWriter& history, const ScheduleLog& log,
                    std::span<const BuyerReply> told, const KnownLocks& locks,
                    const RunningService& running);

}  // namespace seckill
