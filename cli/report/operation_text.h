#pragma once

#include "cli/story/story.h"

namespace seckill {

// What was asked of a store, then an arrow, then what it answered.
std::string operation_text(const Story& story, const Story::Frame& frame,
                           const Operation& operation);

}  // namespace seckill
