#pragma once

#include <set>
#include <span>

#include "cli/story/story.h"

namespace seckill {

struct Happening {
  Actor actor;
  Story::Frame frame;
};

// The story of the requests in `cast`, out of events in order of time.
Story tell(std::span<const Happening> events, const std::set<int>& cast, Findings shows);

}  // namespace seckill
