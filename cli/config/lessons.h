// The course. Each lesson is a file in scenarios/lessons, built into the program.
#pragma once

#include "cli/config/settings.h"

namespace seckill {

struct Lesson {
  // One sale, and what is said before it.
  struct Act {
    std::string narration;
    std::string question;        // for the class, before the outcome is shown; may be empty
    Settings settings;           // `expect` is exactly what the act teaches
    bool searches = false;       // It is `explore`, and not `run`.
    bool sells_nothing = false;  // What it teaches is that no order can be placed.
  };

  std::string name, title;
  std::vector<Act> acts;
  std::string moral;
  int number = 0;  // in the course; 0 for a teacher's own
};

// In order, in the chosen language.
std::vector<Lesson> lessons();
// By its name, its number, or the path of a lesson file.
Lesson lesson_named(const std::string& word);

}  // namespace seckill
