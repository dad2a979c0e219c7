// A success promises an order, unless it is a 202 that buyers get even after the last unit.
#pragma once

#include "sim/service/run/race_stage.h"

namespace seckill::racing {

// Takes note of whether a sale's lone request was accepted before its order was written.
void note_acceptance(Context& context, const RanSchedule& lone);
// Finds out once what such a 202 means. It sells the last unit, and lets two more buyers come, one
// after another. Then it throws StartOver, because the state of the race is gone.
void send_late_buyers(Context& context, RestoringStage& stage, const RanSchedule& lone);
// A gate before the queue may have had more room than those few buyers filled.
void note_turned_away_buyer(Context& context);
// Some success has no row, and this much stock is left. Returns whether a consumer has rightly
// turned away those who were only queued. `were_serial` is true if they came one after another.
bool excuses_missing_rows(Context& context, std::int64_t stock, bool were_serial);

}  // namespace seckill::racing
