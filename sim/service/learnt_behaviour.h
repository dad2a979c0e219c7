#pragma once

#include "sim/service/known_locks.h"

namespace seckill {

// What a service has shown of itself while it was idle, or served one request alone.
struct LearntBehaviour {
  // The calls that a successful request makes after its reply.
  struct Tail {
    int calls = 0;
    Duration lasts{};
  };

  KnownLocks locks;
  std::set<std::string> idle_calls = {};   // such as a poller's, which pass unscheduled
  std::map<std::string, Tail> tails = {};  // by the request's path
  Duration longest_silence{};              // of a warm request, between two of its calls
};

}  // namespace seckill
