// A success promises an order, unless it is a 202 that buyers get even after the last unit.
#pragma once

#include "sim/service/run/race_stage.h"

namespace seckill::racing {

// Takes note of the status with which a sale's request was accepted.
void note_acceptance(Context& context, long status);
// Finds out once what a sale's 202 means. It sells the whole stock to one buyer after another, and
// lets two more come. Then it throws StartOver, because the state of the race is gone.
void send_late_buyers(Context& context, RestoringStage& stage, std::int64_t opening_stock);
// Some success has no row, and this much stock is left. Returns whether a consumer has rightly
// turned such buyers away. `were_serial` is true if they came one after another.
bool excuses_missing_rows(Context& context, std::int64_t stock, bool were_serial);

}  // namespace seckill::racing
