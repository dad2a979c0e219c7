// The three ways in which a command stops without a verdict. Each has its own exit code.
#pragma once

#include <fmt/format.h>

#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <system_error>

namespace seckill {

// A text of help, or the pattern of an error, in the chosen language if it has a translation.
std::string_view translated(std::string_view english);

template <class... Args>
std::string worded(fmt::format_string<Args...> english, Args&&... args) {
  const fmt::string_view pattern = english;
  return fmt::vformat(translated({pattern.data(), pattern.size()}),
                      fmt::make_format_args(std::forward<Args>(args)...));
}

// The user's flags or files are wrong. The message names the flag, or the file and line.
class UsageError : public std::runtime_error {
 public:
  template <class... Args>
  explicit UsageError(fmt::format_string<Args...> message, Args&&... args)
      : std::runtime_error(worded<Args...>(message, std::forward<Args>(args)...)) {}
};

// The machine let us down. The message ends with the remedy.
class EnvironmentError : public std::runtime_error {
 public:
  template <class... Args>
  explicit EnvironmentError(fmt::format_string<Args...> message, Args&&... args)
      : std::runtime_error(worded<Args...>(message, std::forward<Args>(args)...)) {}
};

class Interrupted : public std::runtime_error {
 public:
  Interrupted() : std::runtime_error("interrupted") {}
};

inline std::string errno_text(int code = errno) { return std::generic_category().message(code); }

[[noreturn]] inline void broken(const char* invariant) {
  fmt::print(stderr, "seckill-sim: broken invariant: {}\n", invariant);
  std::abort();
}

// Checks an invariant of ours, in every build: carrying on could give a wrong verdict.
inline void require(bool holds, const char* invariant) {
  if (!holds) broken(invariant);
}

}  // namespace seckill
