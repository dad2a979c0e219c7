// What a service's nodes send when no request has come: their polls, and their waits on queues.
#pragma once

#include "sim/service/learnt_behaviour.h"
#include "sim/service/running_service.h"

namespace seckill {

// A call without its values, by which it is known again in another run.
std::string label_of(const StoreCall& call);
// BEGIN, COMMIT or ROLLBACK.
bool only_frames_work(const StoreCall& call);

// Listens to the nodes for a moment. `at_length` takes some seconds, and hears slow pollers too.
void listen_while_idle(RunningService& running, LearntBehaviour& learnt, bool at_length = false);

}  // namespace seckill
