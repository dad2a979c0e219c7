#pragma once

#include "sim/service/race_stage.h"

namespace seckill {

// At the end of a run, says in notes and doubts what it could not show about the service's locks,
// its consumers and the faults. Returns the findings that were not checked.
std::set<std::string> describe_limits(const ServiceContext& context, bool unlock_was_tried,
                                      ServiceReport& report, RunSummary& summary);

}  // namespace seckill
