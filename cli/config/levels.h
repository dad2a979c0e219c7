// The levels of the game, from scenarios/play/levels.toml.
#pragma once

#include "cli/config/plan.h"

namespace seckill {

struct Level {
  std::string name, title, task, hint, moral;
  Finding goal;
  Plan plan;
};

// In order, in the chosen language.
std::vector<Level> levels();

}  // namespace seckill
