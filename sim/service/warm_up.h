// The first requests go alone. They warm the nodes, and show whether the file fits the service.
#pragma once

#include "sim/service/race_stage.h"

namespace seckill {

// Sends the race's first request alone to each node, as far as the stage has buyers, and returns
// the first schedule. UsageError if `orders` does not show a lone order as it should. Inconclusive
// if a node does not come to our servers.
std::optional<ScheduleLog> warm_up(ServiceContext& context, RaceStage& stage, const Race& race,
                                   std::vector<std::string>& notes);

}  // namespace seckill
