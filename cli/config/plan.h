#pragma once

#include "cli/config/settings.h"
#include "sim/audit/verdict.h"
#include "sim/explore/explore.h"
#include "sim/live/masters.h"

namespace seckill {

// Defaults and limits differ with who is to carry the plan out.
enum class Engine : std::uint8_t { live, explorer, service };

struct Outputs {
  bool json = false;
  std::filesystem::path folder, junit;
};

// Settings, checked and given their meaning.
struct Plan {
  // UsageError, naming the flag or the file and line, for anything that is wrong. Starts nothing.
  Plan(Settings given, Engine its_engine);

  // The sale in full, defaults included: what a trace stores and `config` shows.
  Settings sale_settings() const;
  // Why this sale's MySQL or ZooKeeper cannot run it here; empty if it can.
  std::string why_not_live() const;

  Settings settings;  // as given, and the seed
  Engine engine;
  std::string title;
  Sale sale;
  Bounds bounds;
  RedisChoice redis;
  Expectation expectation;
  Outputs outputs;
};

}  // namespace seckill
