#pragma once

#include "cli/config/json_file.h"
#include "cli/report/result.h"

namespace seckill {

inline constexpr int result_format = 1;

Json json_of(const Result& result);

std::string json_text(const Result& result);
std::string json_text(const Matrix& matrix);
// For `check` and `demo`.
// `skipped` maps what was not run to the reason.
std::string json_text(std::span<const Result> results,
                      const std::map<std::string, std::string>& skipped);

}  // namespace seckill
