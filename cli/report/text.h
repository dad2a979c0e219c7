// Reports for a terminal: the verdict, the evidence, then what to type next.
#pragma once

#include "cli/report/result.h"

namespace seckill {

std::string text_of(const Result& result);
// Its first lines alone: the verdict and the findings.
std::string verdict_text(const Result& result);

}  // namespace seckill
