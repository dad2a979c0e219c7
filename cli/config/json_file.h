// What results and traces have in common.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "cli/config/settings.h"

namespace seckill {

using Json = nlohmann::ordered_json;

// An object that says what wrote it, and in which version of its format.
Json stamped(int format);
// UsageError if it is nested more deeply than our files are.
Json parse_shallow(std::string_view text);
std::string text_of(const Json& json);
Json json_of(const Settings& settings);

}  // namespace seckill
