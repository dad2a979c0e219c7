#pragma once

#include "cli/config/plan.h"
#include "store/base/text.h"

namespace seckill {

// A plan for the explorer, from words such as "lock=token fault=pause".
inline Plan plan_of(std::string_view words) {
  Settings settings{{"seed", {{"1"}}}};
  for (const auto word : split(words, " ")) {
    const auto parts = split(word, "=");
    settings[std::string(parts.at(0))].values.emplace_back(parts.at(1));
  }
  return {settings, Engine::explorer};
}

}  // namespace seckill
