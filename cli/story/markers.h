#pragma once

#include "cli/story/story.h"

namespace seckill {

// For each frame, the id of the order that it placed, or 0. Where the ledger cannot be seen, an
// order counts as placed when its buyer is told of it.
std::vector<std::int64_t> orders_placed_in(const Story& story);

// Marks the moment of every case that the story shows. The first case of each finding that it
// explains is always marked, at the last frame if there is no better one.
void mark_findings(Story& story, const Findings& found);

}  // namespace seckill
