#pragma once

#include "sim/audit/digest.h"
#include "sim/audit/finding.h"

namespace seckill {

// Adds foreign-unlock, stuck-lock and two-holders. Uses up the digest's probes, and changes
// nothing else in it.
void audit_locks(Digest& digest, Findings& found);

}  // namespace seckill
