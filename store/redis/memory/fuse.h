#pragma once

#include <csignal>
#include <ctime>
#include <string>

namespace seckill {

// Ends the process, as a usage error, if this thread spends five seconds of CPU while the fuse
// lives. It is for code that nothing else can stop, such as Lua's pattern matcher.
class Fuse {
 public:
  explicit Fuse(const std::string& message);
  Fuse(const Fuse&) = delete;
  ~Fuse() { timer_delete(timer_); }

 private:
  std::string line_;
  timer_t timer_{};
};

}  // namespace seckill
