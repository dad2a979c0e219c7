#pragma once

#include <algorithm>
#include <functional>

#include "sim/history/event.h"
#include "sim/service/engine/habits.h"

namespace seckill::racing {

// A write that is still missing after this long at rest is judged as missing.
inline constexpr auto longest_debt = std::chrono::seconds(10);
// Most requests that wait for a lock give up within 10 s.
inline constexpr auto longest_wait_for_rival = std::chrono::seconds(11);

// What a schedule is to run, beside the order of its moves.
struct SchedulePlan {
  struct Request {
    std::string kind;  // the same for requests that differ only in their buyer
    int buyer = 1;
    int node = 1;
    int starts_after = no_request;  // An earlier one is its twin, so this one need not go first.
  };

  std::vector<Request> requests = {};
  std::set<std::size_t> timers = {};  // those of the habits whose ticks are moves
  std::set<int> lone_processes = {};  // nodes that are the only copy of a [[process]]
  bool sees_all_state = true;  // If not, nothing commutes, and each reply is a move of its own.
  bool learns = false;         // We do not know these requests' calls yet.

  bool is_patient = false;  // Owed work gets its full time, even where that has been in vain.
  Duration patience = longest_debt;
  Duration linger{};            // We listen this long after all known work has ended.
  Duration pause{};             // before each request but the first
  bool outwaits_rival = false;  // A request that waits for its rival gets the time to give up.
  // If there is one, work is also owed until this is true.
  std::function<bool()> is_complete = {};

  // Whether two of the requests come to this node.
  bool is_shared(int node) const {
    return std::ranges::count(requests, node, &Request::node) > 1 ||
           (requests.size() > 1 && lone_processes.contains(node));
  }
};

}  // namespace seckill::racing
