// Events in whole sentences, for lessons and for the game.
#pragma once

#include <set>

#include "sim/audit/excerpt.h"

namespace seckill {

// What `who` did. Empty if the event needs no sentence, or has none but its caption.
std::string sentence_of(const std::string& who, const Actor& actor, const Event& event);

// Explains a word of Redis's the first time that a caption has it.
class FirstMentions {
 public:
  std::vector<std::string> explain(std::string_view caption);

 private:
  std::set<std::string_view> explained_;
};

}  // namespace seckill
