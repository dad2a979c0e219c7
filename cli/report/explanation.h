#pragma once

#include "cli/story/story.h"

namespace seckill {

struct Explanation {
  std::string why;
  std::string remedy;
  std::string flags;  // that try the remedy on a simulated sale
};

// Reads the cause out of what happened, never out of the name of a lock or flow.
Explanation explain(const Story& story, Finding finding);

}  // namespace seckill
