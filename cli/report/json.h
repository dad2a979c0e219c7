#pragma once

#include <nlohmann/json_fwd.hpp>

#include "cli/report/result.h"

namespace seckill {

using Json = nlohmann::ordered_json;

inline constexpr int result_format = 1;

// An object that says what wrote it, and in which version of its format.
Json stamped(int format = result_format);
std::string text_of(const Json& json);

Json json_of(const Settings& settings);
Json json_of(const Result& result);

std::string json_text(const Result& result);
std::string json_text(const Matrix& matrix);
// For `check` and `demo`.
std::string json_text(std::span<const Result> results);

}  // namespace seckill
