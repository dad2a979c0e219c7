#pragma once

#include <csignal>
#include <ctime>
#include <string>

namespace seckill {

// Ends the process, as a usage error, if this thread spends five seconds of CPU while this object
// lives. It is for code that nothing else can stop, such as Lua's pattern matcher.
class CpuTimeLimit {
 public:
  explicit CpuTimeLimit(const std::string& message);
  CpuTimeLimit(const CpuTimeLimit&) = delete;
  ~CpuTimeLimit() { timer_delete(timer_); }

 private:
  std::string line_;
  timer_t timer_{};
};

}  // namespace seckill
