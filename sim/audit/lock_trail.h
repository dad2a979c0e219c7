#pragma once

#include "sim/audit/digest.h"

namespace seckill {

// What became of the locks' keys, by Redis's own order of commands.
struct LockTrail {
  // One request removed a key that was another's.
  struct Removal {
    Duration at;
    int owner, remover;
  };
  // A request ended or died while a key was still its own.
  struct Leftover {
    Duration at;
    int owner;
    std::int64_t ttl;  // what was then left of its lease
    bool struck;       // A fault had touched the request, its node or Redis.
  };

  std::vector<Removal> removals;    // in order of time
  std::vector<Leftover> leftovers;  // likewise

  Duration stall_survived{};  // the longest after which a holder still had its key
  bool lease_ended_under_holder = false;
  bool released_under_successor = false;  // A release ran while the key was another request's.

  // Uses up the digest's key changes, and changes nothing else in it.
  static LockTrail of(Digest& digest);
};

}  // namespace seckill
