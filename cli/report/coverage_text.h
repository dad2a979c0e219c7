// What a result rests on, in words.
#pragma once

#include "cli/report/result.h"

namespace seckill {

// The lines that stand directly under the verdict: what a pass tried, and what was not checked.
std::vector<std::string> coverage_lines(const Result& result);
// A word on a key whose expiry is far from the lease; empty if it is not.
std::string expiry_note(const Coverage& coverage);

}  // namespace seckill
