// The course. Each lesson is a file in scenarios/lessons, built into the program.
#pragma once

#include "cli/config/settings.h"

namespace seckill {

struct Lesson {
  // One sale, and what is said before it.
  struct Act {
    std::string narration;
    Settings settings;  // `expect` is exactly what the act teaches
  };

  std::string name, title;
  std::vector<Act> acts;
  std::string moral;
};

// In order, in the chosen language.
std::vector<Lesson> lessons();

}  // namespace seckill
