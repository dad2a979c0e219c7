// The service driver: someone else's processes, whose every Redis command and SQL statement we hold
// and let go in an order that we choose.
#pragma once

#include <functional>

#include "sim/audit/audit.h"
#include "sim/history/run_record.h"
#include "sim/sale/sale.h"
#include "sim/service/service.h"

namespace seckill {

// One decision of a schedule: a request is sent, goes on with the call that it stands before, or is
// struck there.
struct ServiceMove {
  int request = 0;
  std::string at = {};  // the call, without its values
  std::optional<FaultKind> fault = {};
  std::optional<Step> step = {};  // of a fault, if the call has one
  bool tests_unlock =
      false;  // The fault ends the lease whatever --stall says, and whatever renews it.
  bool with_stand_in =
      false;  // When the fault has ended the lease, we take the lock as a rival would.
  bool with_others = false;  // Every request that can move does so at this same moment.
};

struct ServiceTrace {
  Finding finding = Finding::duplicate_order;
  std::string race;
  std::vector<ServiceMove> moves;
};

struct ServiceOptions {
  std::string redis_server, db_server;  // programs; empty for those on the machine
  int orders_per_user = 1;
  int preemptions = 2;
  Duration time_limit = std::chrono::minutes(2);  // for each race
  int shard = 0, shards = 1;                      // from 0
  bool nodes_given = false;
  std::vector<std::string> races;  // only these, and no crowd
  std::optional<ServiceTrace> replay;
};

struct RaceReport {
  std::string name;
  std::int64_t schedules = 0;
  int preemptions = -1;  // Every schedule with at most this many was run.
  bool exhaustive = false;
  std::set<Finding> found = {};
};

// How hard one --fault was tried.
struct FaultReport {
  Fault fault;
  std::set<std::string> places = {};  // the calls before which it struck
  std::int64_t schedules = 0;
  bool has_broken_it = false;
  bool is_anothers_part = false;  // It left some place to another shard.
  std::set<std::string> doubts = {};
};

// A schedule that shows a finding, and showed it again when it was replayed.
struct Counterexample {
  ServiceTrace trace;
  Audit audit;
  std::vector<std::string> details = {};  // what an invariant or a comparison saw
};

struct ServiceReport {
  RunRecord record;  // of the crowd; its summary has what the races found
  bool had_crowd = false;
  std::vector<RaceReport> races = {};
  std::vector<FaultReport> faults = {};
  std::map<Finding, Counterexample> counterexamples = {};
  std::optional<Audit> replayed = {};  // of --replay
  std::set<std::string> broken_invariants = {};
  SeenSet seen = {};
  Duration search_time{};
  std::string database = {};  // its server and version
};

struct ServiceListener {
  std::function<void(std::int64_t done, std::int64_t all, std::string_view what)> progress;
  // Is given each node's whole output, without tokens, however the run ends.
  std::function<void(int node, const std::string& log)> keep_log;
};

// A node did not start, or died.
class NodeFailure : public EnvironmentError {
 public:
  NodeFailure(int its_node, const std::string& message)
      : EnvironmentError("{}", message), node(its_node) {}
  int node;
};

inline constexpr std::array<std::string_view, 4> sale_race_names{"same-buyer", "two-buyers",
                                                                 "last-unit", "three-requests"};

// Of the sale it takes the nodes, buyers, attempts, stock, faults, stall and max-lockout.
ServiceReport run_service(const Service& service, const Sale& sale, const ServiceOptions& options,
                          const ServiceListener& listener);

}  // namespace seckill
