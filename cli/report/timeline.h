#pragma once

#include "cli/story/story.h"

namespace seckill {

// A story as a table for a terminal, in parts that can be shown one at a time. It borrows the
// story.
struct Timeline {
  struct Row {
    std::string lines;
    const Story::Frame* frame;
  };

  static Timeline of(const Story& story, int width);

  std::string heading, columns;
  std::vector<Row> rows;
};

// The whole table, 80 columns wide.
std::string timeline_of(const Story& story);

}  // namespace seckill
