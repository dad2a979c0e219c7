// The -v log, on stderr.
#pragma once

#include <string_view>

#include "sim/history/event.h"

namespace seckill {

void start_logging();
// Does nothing unless logging has been started. Thread-safe, and inherited by forked nodes.
void log_event(const Actor& actor, std::string_view fields);

}  // namespace seckill
