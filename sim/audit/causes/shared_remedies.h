// Remedies that several causes share.
#pragma once

#include "sim/audit/cause.h"

namespace seckill {

// The last resort when a lock has let two requests in, which is all that two-holders can say.
inline Remedy let_the_ledger_decide(const Incident& incident) {
  if (incident.finding == Finding::two_holders) return {{"advice.accept-two-holders"}};
  return {{"advice.unique-index"}, "--unique-index", Remedy::Use::always};
}

inline Remedy commit_before_answering() { return {{"advice.commit-first"}, "--flow standard"}; }

}  // namespace seckill
