#pragma once

#include <map>

#include "sim/audit/digest.h"

namespace seckill {

struct Latency {
  Duration p50{}, p99{}, max{};
};

// The figures of a sale. They play no part in the verdict.
struct Statistics {
  struct Node {
    std::int64_t requests = 0, answered = 0, ordered = 0;
  };
  // The requests that were sent in one slice of the sale's time.
  struct Slice {
    Duration start{};
    std::int64_t requests = 0;
    Latency latency;
  };

  std::int64_t requests = 0;
  std::int64_t met_held_lock = 0;
  std::int64_t grants = 0;
  std::int64_t faults_fired = 0;
  std::map<Outcome, std::int64_t> by_outcome;
  std::map<int, Node> by_node;
  Duration elapsed{};  // from the first request to the last reply
  Latency latency;
  std::vector<Slice> slices;

  static Statistics of(const Digest& digest);
};

}  // namespace seckill
