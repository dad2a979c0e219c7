#pragma once

#include <vector>

#include "store/base/clock.h"
#include "store/ledger/ledger.h"

namespace seckill {

// One time that a rule was broken.
struct Case {
  std::int64_t user = 0;                  // the buyer, or 0 if it concerns the stock as a whole
  std::vector<int> requests = {};         // those that took part; the last is the one that did it
  std::vector<std::int64_t> orders = {};  // the ids that together break the rule
  Duration at{};                          // for findings about the lock
};

// What one check has found. A count of 0 means nothing.
struct Evidence {
  static constexpr std::size_t most_cases = 256;

  std::int64_t count = 0;
  std::vector<Case> cases = {};       // the first few
  std::vector<Order> offending = {};  // every row that breaks the rule

  bool has_room() const { return cases.size() < most_cases; }
  void add(Case one) {
    ++count;
    if (has_room()) cases.push_back(std::move(one));
  }
};

}  // namespace seckill
