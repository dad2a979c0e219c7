#pragma once

#include "cli/story/story.h"

namespace seckill {

// A column for each lane and one for Redis, within the screen's width.
std::string timeline_of(const Story& story);

}  // namespace seckill
