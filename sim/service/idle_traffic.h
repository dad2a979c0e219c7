// What a service's nodes send when no request has come: their polls, and their waits on queues.
#pragma once

#include "sim/service/learnt_behaviour.h"
#include "sim/service/running_service.h"

namespace seckill {

// A call without its values, by which it is known again in another run.
std::string label_of(const StoreCall& call);
// BEGIN, COMMIT or ROLLBACK.
bool only_frames_work(const StoreCall& call);

// Whether idle nodes send this call. A job's lock may have the same label as a request's.
bool is_idle_call(const LearntBehaviour& learnt, const StoreCall& call);

// Learns which calls the nodes repeat while no request is under way. It finds a poller whose
// interval is below `at_least`.
void listen_while_idle(RunningService& running, LearntBehaviour& learnt, Duration at_least);

}  // namespace seckill
