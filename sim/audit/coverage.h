#pragma once

#include "sim/audit/sale_facts.h"
#include "sim/audit/statistics.h"

namespace seckill {

// What a sale or a search really exercised. Finding nothing is a pass only as far as this reaches.
struct Coverage {
  bool has_history = true;
  bool order_placed = false;

  std::int64_t faults_wanted = 0, faults_fired = 0;
  std::vector<Fault> never_fired = {};  // where a search knows which
  std::map<int, std::int64_t> silent_nodes =
      {};                                       // those that answered nothing, with their requests
  std::string cut_short = {};                   // the limit that ended a search early
  std::vector<std::string> driver_doubts = {};  // what the driver could not carry through

  static Coverage of(const SaleFacts& facts, const Statistics& statistics);
};

}  // namespace seckill
