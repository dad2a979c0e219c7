#pragma once

#include "cli/report/sentences.h"
#include "cli/story/story.h"
#include "store/base/columns.h"

namespace seckill {

// Shows a lesson on a terminal. With `steps` it waits for Enter after each event and each
// screenful.
class Pager {
 public:
  Pager(bool is_stepped, bool is_silent);

  void heading(const std::string& title);
  void show(std::string_view text);
  void show(const Story& story);
  void wait();

 private:
  void await_enter();

  bool is_silent_, waits_;
  int rows_ = 0, columns_ = screen_width;  // of the terminal; 0 rows if there is none
  int lines_ = 0;                          // since the last wait
  FirstMentions mentions_;
};

}  // namespace seckill
