// A trace holds a sale, its Lua and one schedule: all that a replay needs.
#pragma once

#include "cli/config/json_file.h"
#include "cli/config/plan.h"

namespace seckill {

struct Trace {
  static constexpr int format = 1;

  // UsageError, naming the file, if it is damaged. `flags` say where results go.
  static Trace parse(std::string_view text, const std::string& file, const Settings& flags);
  std::string text() const;

  Plan plan;
  Finding finding;
  Schedule schedule;
};

// One move of a trace's schedule.
Json json_of(const Move& move);

}  // namespace seckill
