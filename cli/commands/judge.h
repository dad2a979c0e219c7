// From what a driver has recorded to a result.
#pragma once

#include "cli/report/result.h"

namespace seckill {

// Audits the record, and tells its stories. `plan` is null unless the sale is one of our own,
// whose flags the advice may then name.
Result judge(const RunRecord& record, const Expectation& expectation, Excerpts excerpts,
             const Plan* plan);
// The same, for an audit that has been done.
Result judge(Audit audited, const Expectation& expectation, Excerpts excerpts, const Plan* plan);

}  // namespace seckill
