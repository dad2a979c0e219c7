#pragma once

#include "cli/story/story.h"

namespace seckill {

// Works out what Redis holds after each frame, and whose leases those are. Adds a frame wherever a
// lease ended by itself.
void follow_leases(Story& story);

}  // namespace seckill
