#pragma once

#include <string>
#include <string_view>

#include "store/base/clock.h"

namespace seckill {

// Reads 500us, 200ms, 1.5s, 1000m, 2h or a bare 0. UsageError for anything else.
Duration parse_duration(std::string_view text);
// Exact, in the largest unit that keeps it whole. parse_duration reads it back.
std::string duration_text(Duration duration);
// Rounded, for a reader: "41us", "5.2ms", "16.7h".
std::string rough_text(Duration duration);

}  // namespace seckill
