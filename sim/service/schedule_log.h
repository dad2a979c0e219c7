// What happened in one schedule of a service, before anything has been made of it.
#pragma once

#include <algorithm>
#include <variant>

#include "sim/service/proxy/protocol.h"
#include "sim/service/replies.h"
#include "sim/service/service_driver.h"

namespace seckill {

using RedisKey = std::pair<int, std::string>;  // with its database

// One request of a race.
struct Entrant {
  const RequestSpec* spec;
  int buyer;
  int node;
};

struct KeyReading {
  RedisKey key;
  KeyChange change;
};

struct LoggedCall {
  StoreCall call;
  CallResult result = {};
  std::vector<KeyReading> keys = {};
  bool reply_was_lost = false;
  bool by_background = false;  // It came from the request's node while the request itself was held.
  bool brings_work = false;    // A consumer has fetched what the request left for it.
  std::optional<int> waits_for =
      {};  // The call is blocked, by this request if it is not no_request.
};

struct LogEntry {
  struct Replied {};
  struct Died {};
  struct LeaseCut {
    KeyReading reading;
    bool is_eviction = false;
  };

  struct TakenByStandIn {
    KeyReading reading;
  };

  Duration at;
  int request;
  std::variant<Began, LoggedCall, Replied, Died, Struck, Resumed, LeaseCut, TakenByStandIn> what;
  std::optional<Step> step = {};
  int node = 0;  // where the request, or the consumer that works for it, then was
};

inline constexpr std::string_view endless_schedule = "a schedule did not come to an end";

struct ScheduleLog {
  std::vector<Entrant> entrants;
  std::vector<LogEntry> entries = {};
  std::vector<ServiceMove> moves = {};
  std::vector<Response> responses = {};  // by request
  std::vector<JudgedReply> replies = {};
  int preemptions = 0;
  bool diverged = false;          // The service did not do what the scheduler expected.
  std::string trouble = {};       // why the schedule does not count, such as a request that gave up
  std::string struck_place = {};  // empty if no fault struck
  Duration watched{};             // real time spent on restarts, or to see a lock's renewals
  std::string doubt = {};         // why its fault was not carried through
  bool was_cut_short = false;     // A request's work went on after we had stopped waiting for it.
  // The call that took a database's lock which was never released.
  std::string kept_named_lock = {};

  bool has_fault() const { return !struck_place.empty(); }
  bool has_crash() const {
    return std::ranges::any_of(
        moves, [](const ServiceMove& move) { return move.fault && kills_node(*move.fault); });
  }
  bool tests_unlock() const { return std::ranges::any_of(moves, &ServiceMove::tests_unlock); }
  bool succeeded(std::size_t request) const {
    return replies.at(request).outcome == Outcome::succeeded;
  }
};

}  // namespace seckill
