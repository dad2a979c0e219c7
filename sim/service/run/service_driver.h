// The service driver: someone else's processes, whose every Redis command and SQL statement we hold
// and let go in an order that we choose.
#pragma once

#include "sim/audit/audit.h"
#include "sim/history/run_record.h"
#include "sim/sale/sale.h"
#include "sim/service/engine/move.h"
#include "sim/service/judge/difference.h"
#include "sim/service/judge/shown_calls.h"
#include "sim/service/spec/options.h"
#include "sim/service/spec/service.h"
#include "store/base/messages.h"

namespace seckill {

struct ServiceTrace {
  Finding finding = Finding::duplicate_order;
  std::string race;
  std::vector<racing::Move> moves;
  bool is_on_one_node = false;
};

struct RaceReport {
  std::string name;
  std::int64_t schedules = 0;
  // These describe its main search.
  int preemptions = -1;  // Every schedule with at most this many was covered.
  bool exhaustive = false;
  Duration search_time{};
  bool all_orders = false;                        // No untried order can give another result.
  std::map<Message, std::int64_t> outcomes = {};  // schedules, by their requests' replies
  std::set<Finding> found = {};
  std::int64_t contended = 0;  // schedules in which a request met a held lock
};

// How hard one --fault was tried.
struct FaultReport {
  Fault fault;
  std::set<std::string> places = {};  // the calls before which it struck
  std::int64_t schedules = 0;
  bool has_broken_it = false;
  bool met_lease = false;         // As a stall, it ended a lease or met one that outlasted it.
  bool is_anothers_part = false;  // It left some place to another shard.
  std::set<Message> doubts = {};
};

// A schedule that shows a finding, and showed it again when it was replayed.
struct Counterexample {
  ServiceTrace trace;
  Audit audit;
  std::vector<Message> details;  // what an invariant or a comparison saw
  Cause cause;
  ShownCalls calls;
  std::vector<int> requests;  // of the race, for those of the trace
  bool is_of_sale;
  racing::Difference unlike_serial = {};
};

// What `discover` has found in one pair of routes.
struct Discovery {
  Race race;  // without its secrets
  Counterexample example;
  // Lesser differences that the same pair has shown.
  std::vector<racing::Difference::Part> other_parts = {};
};

struct ServiceReport {
  RunRecord record;  // of the crowd; its summary has what the races found
  bool had_crowd = false;
  bool was_interrupted = false;
  std::vector<RaceReport> races = {};
  std::vector<FaultReport> faults = {};
  std::map<Finding, Counterexample> counterexamples = {};
  std::optional<Audit> replayed = {};  // of --replay
  ShownCalls replayed_calls = {};
  std::set<std::string> broken_invariants = {};
  SeenSet seen = {};
  Duration search_time{};
  std::string database = {};                // its server and version
  std::vector<Discovery> discoveries = {};  // the gravest first
  std::vector<std::string> untried_pairs = {};
};

inline constexpr std::array<std::string_view, 4> sale_race_names{"same-buyer", "two-buyers",
                                                                 "last-unit", "three-requests"};

// Of the sale it takes the nodes, buyers, attempts, stock, faults, stall and max-lockout. With a
// trace it runs only that.
ServiceReport run_service(const Service& service, const Sale& sale, const ServiceOptions& options,
                          const std::optional<ServiceTrace>& replay,
                          const ServiceListener& listener);

}  // namespace seckill
