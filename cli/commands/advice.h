#pragma once

#include "cli/report/result.h"

namespace seckill {

// Chooses among a cause's remedies. With a plan, it names flags only if they are not in force, and
// a search of that sale with them no longer finds the violation.
Explanation explain(const Cause& cause, Finding finding, const Plan* plan);

}  // namespace seckill
