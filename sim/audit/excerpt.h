#pragma once

#include "sim/audit/finding.h"
#include "sim/history/history.h"

namespace seckill {

struct ActorEvent {
  Actor actor;
  Event event;
};

// The part of a history that explains its findings, in the order in which it really happened.
// Causes and stories are both made from it.
using Excerpt = std::vector<ActorEvent>;

// An excerpt leaves out what a request, or a consumer, does after this many.
inline constexpr int most_operations_each = 4000;

// Keeps the requests of each finding's first case and of its buyer, those of the first few buyers,
// at whom faults aim, and what the consumers did. With `whole` it keeps every request.
Excerpt excerpt_of(const History& history, const Findings& found, bool whole);

}  // namespace seckill
