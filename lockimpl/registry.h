#pragma once

#include <span>

#include "lockimpl/lock.h"

namespace seckill {

// Every lock, in the order of the ladder.
std::span<const LockKind> lock_kinds();

}  // namespace seckill
